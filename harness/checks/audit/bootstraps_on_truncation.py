from harness.checks.audit import ends
from harness.checks.audit.common import accused
from harness.history.audit_events import EndsPlayed, TruncationsLeftOut
from harness.history.model import History
from harness.history.verdict import Finding, not_applicable, passed


def bootstraps_on_truncation(history: History) -> Finding:
    """A time limit is bootstrapped, from the final observation or from the value of the step before."""
    if finding := ends.no_subject(history, "truncation"):
        return finding
    if history.of(TruncationsLeftOut):
        return passed("a truncated step is never trained on, so it needs no bootstrap")
    event, played = ends.tried(history, "truncation"), history.last(EndsPlayed)
    if event and played and played.terminations > 2 and not played.truncations and not played.time_limit:
        return not_applicable("the env has no truncation")
    if not event:
        return ends.untried(history, "truncation")
    limit = _limit(played)
    at_limit = limit and f", if it comes at {limit}"
    # Credit that leaks carries the next episode's values with it, whatever the bootstrap is.
    if event.final_observation and (not event.next_episode or ends.leaks_across(history, "truncation")):
        return passed(f"a truncation is bootstrapped from the final observation{at_limit}")
    if event.next_episode:
        so = "the env has been reset by then; take the value of the final observation, which may be in `info`"
        return ends.from_the_next_episode(event, so)
    if event.own_value:
        return passed(f"a truncation is bootstrapped from the value of the step before{at_limit}")
    if event.flag and event.own_value is None:
        return passed(
            f"a truncation is not taken for a true end{at_limit}, but what it is bootstrapped from was not seen"
        )
    if event.flag is None or event.final_observation is None:
        return ends.untried(history, "truncation")
    if event.flag:
        what = "a truncation is bootstrapped neither from its final observation nor from the step before"
        changed = f"the value of the final observation after {event.tried[0]}; then the step's own"
    else:
        what = f"a truncation is bootstrapped from nothing: {limit or 'a time limit'} is taken for a true end"
        changed = f"the final observation after {event.tried[0]}; then its end, from truncated to terminated"
    return accused(
        what,
        changed=changed,
        reached="no value in the update of that step",
        so="states near the limit look worse than they are; cut the bootstrap with `terminated` alone",
        update=event.line,
    )


def _limit(played: EndsPlayed | None) -> str:
    if not played or not played.time_limit:
        return ""
    return f"the {'script' if played.scripts_limit else 'env'}'s own limit of {played.time_limit} steps"
