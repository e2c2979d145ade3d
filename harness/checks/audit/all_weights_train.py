from harness.checks.audit.common import accused, tensors
from harness.checks.evidence import needs
from harness.history.verdict import Finding, inconclusive, passed
from harness.measures import tolerances
from harness.measures.audit.weights import Learning, learning
from harness.system.words import counted


@needs(learning)
def all_weights_train(seen: Learning) -> Finding:
    """Every weight that gets a gradient is moved by some optimizer."""
    weights = seen.weights
    if not weights.trained:
        return inconclusive("no weight got a gradient twice")
    if not weights.unmoved:
        return passed(f"all {counted(weights.trained, 'weight tensor')} with a gradient moved")
    never_steps = not weights.updates and (weights.calls >= tolerances.FEWEST_UNAPPLIED_GRADIENTS or seen.ran_to_end)
    if weights.ignored_for < tolerances.FEWEST_IDLE_UPDATES and not never_steps:
        return inconclusive(f"some weights have not moved, but only {counted(weights.updates, 'update')} came")
    everything = len(weights.unmoved) == weights.trained
    return accused(
        f"{len(weights.unmoved)} of {counted(weights.trained, 'weight tensor')} got gradients and never moved",
        watched=f"{counted(weights.calls, 'gradient')} and {counted(weights.updates, 'update')}",
        unmoved=tensors(weights.unmoved),
        so="no step applies a gradient; look for a missing step(), a zero_grad() right before it, or a rate of 0"
        if everything
        else "no optimizer holds them, or theirs never steps; if they are meant to be fixed, set requires_grad=False",
        update=weights.unmoved[0].line,
    )
