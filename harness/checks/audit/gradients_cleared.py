from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, inconclusive, passed
from harness.measures import tolerances
from harness.measures.audit.weights import Learning, learning
from harness.system.words import counted


@needs(learning)
def gradients_cleared(seen: Learning) -> Finding:
    """An update's gradient is not carried into the next one. Accumulating before one step is fine."""
    weights = seen.weights
    if carried := weights.carried:
        return accused(
            "an update applied the gradient of an earlier one again",
            carried=f"the gradient from {carried.from_line}, in a weight of shape {tuple(carried.shape)}",
            so="gradients pile up; call zero_grad() on that weight's optimizer before each backward()",
            update=carried.line,
        )
    if weights.updates < tolerances.FEWEST_UPDATES_TO_CARRY:
        return inconclusive("fewer than two updates came")
    return passed(f"no gradient was carried over, in {counted(weights.updates, 'update')}")
