from harness.checks.audit.common import accused, tensors, unmeasured
from harness.checks.common import counted
from harness.history.audit_events import CopyTried, WeightsWatched
from harness.history.model import History
from harness.history.verdict import Finding, inconclusive, not_applicable, passed

_FEWEST_UPDATES = 4
_HARM = {
    "bootstrap": "targets come from the untrained network",
    "acting": "the untrained network chooses every action",
    "ratio": "the policy is held against the untrained one, as if that had acted",
}


def targets_follow(history: History) -> Finding:
    """A target network follows its source. It may do so rarely, so only a script that ran to its end can fail.

    A copy is a target if it is bootstrapped from, acts in its source's place, or is the old policy of a ratio.
    """
    if not (weights := history.last(WeightsWatched)):
        return unmeasured(history, "weights")
    tried = history.last(CopyTried) or CopyTried(use="bootstrap")  # earlier releases took every copy for one
    if weights.stale and tried.use == "other":
        fixed = (
            "a copy that stays fixed is no target: it is not bootstrapped from, and does not stand in for its source"
        )
        return passed(f"{_followed(weights)}; {fixed}") if weights.followed else not_applicable(fixed)
    if not weights.stale or weights.stale_for < _FEWEST_UPDATES <= weights.updates:
        if weights.followed:
            return passed(_followed(weights))
        if weights.targets and not weights.stale:
            return inconclusive("the target network's source never moved, so there was nothing to follow")
        return not_applicable("no network in use is a copy of a trained one")
    updates = counted(weights.updates, "update")
    if not weights.ran_to_end or weights.updates < _FEWEST_UPDATES:
        return inconclusive(
            f"a target network has not followed in {updates}; give the script fewer steps, or raise budget.seconds"
        )
    if tried.use == "unknown":
        return inconclusive(f"a copy of a trained network never followed it, and may be meant not to: {tried.obstacle}")
    return accused(
        "a target network never followed its source",
        watched=f"the whole script: {updates}",
        stale=f"{tensors(weights.stale)}, used at {weights.stale[0].line}",
        so=f"{_HARM[tried.use]}; look at the copy's direction, and at the condition around it",
        update=weights.line,
    )


def _followed(weights: WeightsWatched) -> str:
    return f"{counted(weights.followed, 'target layer')} followed the trained ones"
