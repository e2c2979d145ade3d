from harness.checks.audit.common import accused, unmeasured
from harness.checks.common import counted
from harness.history.audit_events import WeightsWatched
from harness.history.model import History
from harness.history.verdict import Finding, passed

_FEWEST_UPDATES = 2


def gradients_cleared(history: History) -> Finding:
    """An update's gradient is not carried into the next one. Accumulating before one step is fine."""
    weights = history.last(WeightsWatched)
    if weights and (carried := weights.carried):
        return accused(
            "an update applied the gradient of an earlier one again",
            carried=f"the gradient from {carried.from_line}, in a weight of shape {tuple(carried.shape)}",
            so="gradients pile up; call zero_grad() on that weight's optimizer before each backward()",
            update=carried.line,
        )
    if not weights or weights.updates < _FEWEST_UPDATES:
        return unmeasured(history, "weights", otherwise="fewer than two updates came")
    return passed(f"no gradient was carried over, in {counted(weights.updates, 'update')}")
