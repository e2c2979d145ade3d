from harness.checks.audit.common import accused
from harness.checks.audit.last_steps import from_the_next_episode, untried
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.bootstraps import bootstraps_with_terminations
from harness.measures.audit.frozen.bootstrapping import Bootstraps
from harness.measures.audit.frozen.effects import matters

_ADVICE = "multiply the next value by 1 - terminated"


@needs(bootstraps_with_terminations)
def stops_at_termination(bootstraps: Bootstraps) -> Finding:
    """Nothing is bootstrapped past a true end."""
    steps = bootstraps.termination
    if matters(steps.next_episode):
        so = f"the episode is credited with the next one's value; {_ADVICE}"
        return from_the_next_episode("termination", steps, bootstraps.line, so)
    if steps.final_observation is None or steps.next_episode is None:
        return untried("termination")
    if not matters(steps.final_observation):
        return passed("nothing is bootstrapped past a termination")
    if bootstraps.may_be_a_bonus:
        return passed(
            "a termination cuts the bootstrap; its final observation counts in some other way, as for a bonus"
        )
    return accused(
        "a termination is bootstrapped from its final observation",
        changed=f"the final observation after {steps.tried[0]}, which ended with terminated=True",
        reached="the update of that step" + (", through its estimated value" if bootstraps.through_values else ""),
        so=f"the learner expects rewards after a true end; {_ADVICE}",
        update=bootstraps.line,
    )
