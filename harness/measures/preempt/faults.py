"""The faults that were planned, and those that fired."""

from collections.abc import Sequence

from faulty_envs.spec import PlannedFault
from harness.history.events import Fault
from harness.history.model import History
from harness.measures.preempt.lives import lives_of
from harness.measures.preempt.restarts import nothing_resumed


def plan_of(history: History) -> Sequence[PlannedFault]:
    return history.scenario.faults.plan


def interruptions(history: History) -> list[Fault]:
    """Empty only if the script trained, and met no fault of its plan."""
    lives = lives_of(history)
    could_have_fired = plan_of(history) and lives and lives[0].updates
    if not history.of(Fault) and not could_have_fired:
        raise nothing_resumed(history)
    return history.of(Fault)
