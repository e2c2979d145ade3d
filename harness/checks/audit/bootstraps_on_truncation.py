from harness.checks.audit.common import accused
from harness.checks.audit.last_steps import from_the_next_episode, untried
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures import tolerances
from harness.measures.audit.bootstraps import bootstraps_with_truncations
from harness.measures.audit.credit import Credit, traced_credit
from harness.measures.audit.episode_ends import EndsMet, ends_met
from harness.measures.audit.frozen.bootstrapping import Bootstraps
from harness.measures.audit.frozen.effects import matters


@needs(bootstraps_with_truncations, traced_credit, ends_met)
def bootstraps_on_truncation(bootstraps: Bootstraps, credit: Credit, ends: EndsMet) -> Finding:
    """A time limit is bootstrapped, from the final observation or from the value of the step before."""
    if credit.truncations_left_out >= tolerances.FEWEST_STEPS_LEFT_OUT:
        return passed("a truncated step is never trained on, so it needs no bootstrap")
    steps, own_value, limit = bootstraps.truncation, bootstraps.own_value, _limit(ends)
    at_limit = limit and f", if it comes at {limit}"
    # Credit that leaks carries the next episode's values with it, whatever the bootstrap is.
    leaks = any("truncation" in trace.crossed for trace in credit.traces)
    if matters(steps.final_observation) and (leaks or not matters(steps.next_episode)):
        return passed(f"a truncation is bootstrapped from the final observation{at_limit}")
    if matters(steps.next_episode):
        so = "the env has been reset by then; take the value of the final observation, which may be in `info`"
        return from_the_next_episode("truncation", steps, bootstraps.line, so)
    if own_value is not None and own_value < tolerances.CANCELLED_ESTIMATE:
        return passed(f"a truncation is bootstrapped from the value of the step before{at_limit}")
    if matters(bootstraps.flag) and own_value is None:
        return passed(
            f"a truncation is not taken for a true end{at_limit}, but what it is bootstrapped from was not seen"
        )
    if bootstraps.flag is None or steps.final_observation is None:
        return untried("truncation")
    if matters(bootstraps.flag):
        what = "a truncation is bootstrapped neither from its final observation nor from the step before"
        changed = f"the value of the final observation after {steps.tried[0]}; then the step's own"
    else:
        what = f"a truncation is bootstrapped from nothing: {limit or 'a time limit'} is taken for a true end"
        changed = f"the final observation after {steps.tried[0]}; then its end, from truncated to terminated"
    return accused(
        what,
        changed=changed,
        reached="no value in the update of that step",
        so="states near the limit look worse than they are; cut the bootstrap with `terminated` alone",
        update=bootstraps.line,
    )


def _limit(ends: EndsMet) -> str:
    if not ends.time_limit:
        return ""
    return f"the {'script' if ends.scripts_limit else 'env'}'s own limit of {ends.time_limit} steps"
