"""What the two checks of bootstrapping share."""

from harness.checks.audit.common import accused
from harness.history.audit_events import End
from harness.history.verdict import Finding, inconclusive
from harness.measures.audit.frozen.bootstrapping import LastSteps


def untried(end: End) -> Finding:
    return inconclusive(f"no last step before a {end} was trained on, or what it depends on cannot be told apart")


def from_the_next_episode(end: End, steps: LastSteps, line: str, so: str) -> Finding:
    return accused(
        f"a {end} is bootstrapped from the first observation of the next episode",
        changed=f"the observation that the reset gave after {steps.tried[0]}",
        reached="the update of that step, the last of the episode before",
        so=so,
        update=line,
    )
