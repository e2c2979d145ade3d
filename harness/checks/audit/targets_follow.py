from harness.checks.audit.common import accused, tensors
from harness.checks.evidence import needs
from harness.history.verdict import Finding, inconclusive, passed
from harness.measures import tolerances
from harness.measures.audit.targets import FIXED_COPY, Targets, target_networks
from harness.system.words import counted

_HARM = {
    "bootstrap": "targets come from the untrained network",
    "acting": "the untrained network chooses every action",
    "ratio": "the policy is held against the untrained one, as if that had acted",
}


@needs(target_networks)
def targets_follow(targets: Targets) -> Finding:
    """A target network follows its source. It may do so rarely, so only a script that ran to its end can fail.

    A copy is a target if it is bootstrapped from, acts in its source's place, or is the old policy of a ratio.
    """
    weights, use = targets.weights, targets.stale_use
    followed = f"{counted(weights.followed, 'target layer')} followed the trained ones"
    if not use and not weights.followed:
        return inconclusive("the target network's source never moved, so there was nothing to follow")
    if not use:
        return passed(followed)
    if use.kind == "other":
        return passed(f"{followed}; {FIXED_COPY}")
    updates = counted(weights.updates, "update")
    if not targets.ran_to_end or weights.updates < tolerances.FEWEST_IDLE_UPDATES:
        return inconclusive(
            f"a target network has not followed in {updates}; give the script fewer steps, or raise budget.seconds"
        )
    if use.kind == "unknown":
        return inconclusive(f"a copy of a trained network never followed it, and may be meant not to: {use.obstacle}")
    return accused(
        "a target network never followed its source",
        watched=f"the whole script: {updates}",
        stale=f"{tensors(weights.stale)}, used at {weights.stale[0].line}",
        so=f"{_HARM[use.kind]}; look at the copy's direction, and at the condition around it",
        update=weights.line,
    )
