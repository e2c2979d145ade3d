"""Restarts that crashed, hung or gave up."""

from harness.history.events import Counted
from harness.history.model import History
from harness.measures.preempt import tolerances
from harness.measures.preempt.finished_saves import Due, due_saves
from harness.measures.preempt.losses import Loss
from harness.measures.preempt.restarts import Restart, longest_job, restarts_of, updates_reached
from harness.system.words import counted


class SaveLost(Loss):
    """A finished save was there to go on from."""

    due: Due

    @property
    def details(self) -> list[str]:
        save, read = self.due.save, ", ".join(self.restart.new_reads[:6])
        saved = f"saved:  {save.main_file} at update {save.update:,} of its life, by {save.stages[0].line}"
        return [saved, f"read:   {read}"] if read else [saved]


class Crashed(Loss):
    def __str__(self) -> str:
        life = self.restart.life
        trained = f"made {counted(life.saves.updates, 'update')} and then " if self.restart.origin else ""
        return f"the next start {trained}{life.crash}"

    @property
    def details(self) -> list[str]:
        return [self.restart.life.last_words]


class CrashedOnLoading(SaveLost):
    def __str__(self) -> str:
        return f"the next start {self.restart.life.crash}"

    @property
    def details(self) -> list[str]:
        return [self.restart.life.last_words, *super().details]


class Stuck(SaveLost):
    waited: float
    usual: float  # the seconds that a fresh start took

    def __str__(self) -> str:
        return f"the next start made no update in {self.waited:.0f} s; the first life took {self.usual:.1f} s"

    @property
    def is_certain(self) -> bool:
        return self.waited >= tolerances.STUCK_START_FACTOR * self.usual


class GaveUp(SaveLost):
    job: int  # the updates that the job is known to take

    def __str__(self) -> str:
        done = f"{self.restart.reached:,} of at least {counted(self.job, 'update')}"
        return f"the next start exited with no training, though only {done} were made"


def failed_start(history: History, restart: Restart, due: Due) -> Loss | None:
    """For a restart that made no update."""
    life, job = restart.life, longest_job(history)
    assert life.end
    if life.crash:
        return CrashedOnLoading(restart, due)
    if life.end.how != "exited":
        return Stuck(restart, due, life.end.t - life.began.t, restart.first.seconds_to_start)
    # It may rightly have found the job done, or have spent what was left on filling a buffer.
    has_work_left = job > tolerances.NEARLY_DONE_FACTOR * restart.reached + 1
    return GaveUp(restart, due, job) if has_work_left and not life.of(Counted) else None


def crashes_with_no_save(history: History) -> list[Loss]:
    """Where no save had finished, the script should start afresh."""
    unsaved = [restart for restart in restarts_of(history) if restart not in due_saves(history)]
    return [Crashed(restart) for restart in unsaved if restart.life.crash and not restart.origin]


def later_crashes(history: History) -> list[Loss]:
    """It came up, and crashed where another life did not: as when a save finds a folder that was left behind."""
    reached = updates_reached(history)
    furthest = max((updates for life, updates in reached.items() if not life.crash), default=0)
    came_up = [restart for restart in restarts_of(history) if restart.origin and not restart.life.was_hit]
    return [Crashed(restart) for restart in came_up if restart.life.crash and reached[restart.life] < furthest]
