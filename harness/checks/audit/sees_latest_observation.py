from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.acting.memory import Sight, sight
from harness.system.words import counted


@needs(sight)
def sees_latest_observation(seen: Sight) -> Finding:
    """A changed observation changes the policy's outputs before the env gets its next action."""
    if seen.noticed:
        return passed("the policy acts on the env's latest observation")
    if seen.noticed_a_step_later:
        what, so = "the policy acts on the observation of the step before", "look at the order of step() and the policy"
    else:
        what, so = "the policy does not see the env's new observations", "look for a missing `observation = following`"
    return accused(
        what,
        changed=f"the observation of {seen.tried[0]}, and of {counted(len(seen.tried) - 1, 'more step')}",
        reached="no output of the policy, before the env got that step's action",
        so=f"each action answers a state that is gone; {so}",
    )
