from harness.checks.audit import ends
from harness.checks.audit.common import accused
from harness.history.model import History
from harness.history.verdict import Finding, passed

_ADVICE = "multiply the next value by 1 - terminated"


def stops_at_termination(history: History) -> Finding:
    """Nothing is bootstrapped past a true end."""
    if finding := ends.no_subject(history, "termination"):
        return finding
    event, cut = ends.tried(history, "termination"), ends.tried(history, "truncation")
    if event and event.next_episode:
        return ends.from_the_next_episode(event, f"the episode is credited with the next one's value; {_ADVICE}")
    if not event or event.final_observation is None or event.next_episode is None:
        return ends.untried(history, "termination")
    if not event.final_observation:
        return passed("nothing is bootstrapped past a termination")
    if not event.through_values and event.flag and cut and cut.final_observation:
        return passed(
            "a termination cuts the bootstrap; its final observation counts in some other way, as for a bonus"
        )
    return accused(
        "a termination is bootstrapped from its final observation",
        changed=f"the final observation after {event.tried[0]}, which ended with terminated=True",
        reached="the update of that step" + (", through its estimated value" if event.through_values else ""),
        so=f"the learner expects rewards after a true end; {_ADVICE}",
        update=event.line,
    )
