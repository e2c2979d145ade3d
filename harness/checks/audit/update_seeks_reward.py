from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.learning.direction import Direction, direction


@needs(direction)
def update_seeks_reward(seen: Direction) -> Finding:
    """When a reward is raised, the update favours the action that earned it."""
    if seen.favours and not seen.value_climbs_its_error:
        return passed("a raised reward makes the update favour the action that earned it")
    if seen.favours:
        what, so = "the value moves away from a raised reward", "it climbs its own error; look at the sign of its loss"
    elif seen.learner == "policy":
        what = "a raised reward makes the update avoid the action that earned it"
        so = "the policy seeks the lowest return; look at the sign of its loss, and of the advantage"
    elif not seen.value_rises:
        what = "a raised reward lowers the value of the action that earned it"
        so = "the policy seeks the lowest return; look at the sign of the reward in the target, and of the loss"
    elif seen.learner == "actor":
        what = "the actor descends its critic: it learns the actions with the lowest value"
        so = "the policy seeks the lowest return; its loss is minus the critic's value"
    else:
        what = "the policy chooses the action with the lowest value"
        so = "it seeks the lowest return; look for an argmin where it acts"
    return accused(what, changed=f"the reward of {seen.changed}, upwards", so=so, update=seen.line)
