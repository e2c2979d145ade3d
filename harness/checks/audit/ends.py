"""What the two checks of bootstrapping share."""

from harness.checks.audit.common import accused, traces, unmeasured
from harness.checks.audit.credit_stays_in_episode import crossed
from harness.history.audit_events import BootstrapsNothing, End, EndsPlayed, EndTried
from harness.history.model import History
from harness.history.verdict import Finding, not_applicable


def tried(history: History, end: End) -> EndTried | None:
    found = (event for event in history.of(EndTried) if event.end == end)
    return next(found, None)


def no_subject(history: History, end: End) -> Finding | None:
    played = history.last(EndsPlayed)
    if played and played.never == end and not (end == "truncation" and played.scripts_limit):
        return not_applicable(f"the env has no {end}: its `step` always returns False for that")
    if not (nothing := history.last(BootstrapsNothing)):
        return None
    if nothing.has_values:
        return not_applicable("the learner bootstraps nothing: its values learn from the rewards of whole episodes")
    return not_applicable("the learner has no value function, so it bootstraps nothing")


def untried(history: History, end: End) -> Finding:
    reason = f"no last step before a {end} was trained on, or what it depends on cannot be told apart"
    return unmeasured(history, "gradients", "steps", otherwise=reason)


def leaks_across(history: History, end: End) -> bool:
    return any(end in crossed(trace) for trace in traces(history))


def from_the_next_episode(event: EndTried, so: str) -> Finding:
    return accused(
        f"a {event.end} is bootstrapped from the first observation of the next episode",
        changed=f"the observation that the reset gave after {event.tried[0]}",
        reached="the update of that step, the last of the episode before",
        so=so,
        update=event.line,
    )
