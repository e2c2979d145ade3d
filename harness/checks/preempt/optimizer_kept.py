from harness.checks.evidence import needs
from harness.checks.preempt.failures import failure
from harness.history.verdict import Finding, passed
from harness.measures.preempt.losses import Loss, first_between_saves
from harness.measures.preempt.optimizer_states import loaded_states, optimizer_losses


@needs(optimizer_losses, loaded_states)
def optimizer_kept(losses: list[Loss], loaded: dict[str, list[str]]) -> Finding:
    """Each optimizer has the state that it had at the update that the weights come from."""
    if loss := first_between_saves(losses):
        return failure(loss)
    if len(loaded) > 1:
        return passed(f"all {len(loaded)} optimizers have the state of that update", *loaded)
    [(name, keys)] = loaded.items()
    return passed(f"{name} has the state of that update: {', '.join(keys)}")
