from harness.checks.audit.common import accused, tensors, unmeasured
from harness.checks.common import counted
from harness.history.audit_events import WeightsWatched
from harness.history.model import History
from harness.history.verdict import Finding, inconclusive, not_applicable, passed

_FEWEST_UPDATES = 4


def targets_follow(history: History) -> Finding:
    """A target network follows its source. It may do so rarely, so only a script that ran to its end can fail."""
    if not (weights := history.last(WeightsWatched)):
        return unmeasured(history, "weights")
    if not weights.stale or weights.stale_for < _FEWEST_UPDATES <= weights.updates:
        if weights.followed:
            return passed(f"{counted(weights.followed, 'target layer')} followed the trained ones")
        if weights.targets and not weights.stale:
            return inconclusive("the target network's source never moved, so there was nothing to follow")
        return not_applicable("no network in use is a copy of a trained one")
    updates = counted(weights.updates, "update")
    if not weights.ran_to_end or weights.updates < _FEWEST_UPDATES:
        return inconclusive(
            f"a target network has not followed in {updates}; give the script fewer steps, or raise budget.seconds"
        )
    return accused(
        "a target network never followed its source",
        watched=f"the whole script: {updates}",
        stale=f"{tensors(weights.stale)}, used at {weights.stale[0].line}",
        so="targets come from the untrained network; look at the copy's direction, and at the condition around it",
        update=weights.line,
    )
