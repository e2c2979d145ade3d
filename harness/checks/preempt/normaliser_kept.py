from harness.checks.evidence import needs
from harness.checks.preempt.failures import failure
from harness.history.verdict import Finding, passed
from harness.measures.preempt.inputs import Scaling, input_losses, scaling_of
from harness.measures.preempt.losses import Loss, first_between_saves


@needs(input_losses, scaling_of)
def normaliser_kept(losses: list[Loss], scaling: Scaling) -> Finding:
    """The first observations of a new life reach the network as they would have at the save."""
    if loss := first_between_saves(losses):
        return failure(loss)
    if scaling is Scaling.FOR_EACH_ENV:
        return passed("each env keeps statistics of its own, and they did not start afresh")
    if scaling is Scaling.NONE:
        return passed("observations reach the network unchanged, as they did before")
    return passed("observations reach the network scaled as they were at the save")
