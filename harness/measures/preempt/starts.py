"""Restarts that crashed, hung or gave up."""

from harness.history.events import Counted
from harness.history.model import History
from harness.measures import tolerances
from harness.measures.preempt.finished_saves import Due, due_saves
from harness.measures.preempt.losses import Loss
from harness.measures.preempt.restarts import Restart, longest_job, restarts_of, updates_reached
from harness.system.words import counted


def saved_and_read(restart: Restart, due: Due) -> list[str]:
    """The details of a loss where a finished save was there to go on from."""
    save, read = due.save, ", ".join(restart.new_reads[:6])
    saved = f"saved:  {save.main_file} at update {save.update:,} of its life, by {save.stages[0].line}"
    return [saved, f"read:   {read}"] if read else [saved]


def failed_start(history: History, restart: Restart, due: Due) -> Loss | None:
    """For a restart that made no update."""
    life, job, details = restart.life, longest_job(history), saved_and_read(restart, due)
    assert life.end
    if life.crash:
        return _crashed(restart, *details)
    if life.end.how != "exited":
        waited, usual = life.end.t - life.began.t, restart.first.seconds_to_start
        what = f"the next start made no update in {waited:.0f} s; the first life took {usual:.1f} s"
        return Loss(restart, what, details, is_certain=waited >= tolerances.STUCK_START_FACTOR * usual)
    # It may rightly have found the job done, or have spent what was left on filling a buffer, or be out of time.
    if job <= tolerances.NEARLY_DONE_FACTOR * restart.reached + 1 or life.of(Counted) or life.began.fast_clock:
        return None
    done = f"{restart.reached:,} of at least {counted(job, 'update')}"
    return Loss(restart, f"the next start exited with no training, though only {done} were made", details)


def crashes_with_no_save(history: History) -> list[Loss]:
    """Where no save had finished, the script should start afresh."""
    unsaved = [restart for restart in restarts_of(history) if restart not in due_saves(history)]
    return [_crashed(restart) for restart in unsaved if restart.life.crash and not restart.origin]


def later_crashes(history: History) -> list[Loss]:
    """It came up, and crashed where another life did not: as when a save finds a folder that was left behind."""
    reached = updates_reached(history)
    furthest = max((updates for life, updates in reached.items() if not life.crash), default=0)
    came_up = [restart for restart in restarts_of(history) if restart.origin and not restart.life.was_hit]
    came_up = [restart for restart in came_up if not restart.life.began.fast_clock]  # a watchdog may have ended it
    return [_crashed(restart) for restart in came_up if restart.life.crash and reached[restart.life] < furthest]


def _crashed(restart: Restart, *details: str) -> Loss:
    life = restart.life
    trained = f"made {counted(life.saves.updates, 'update')} and then " if restart.origin else ""
    return Loss(restart, f"the next start {trained}{life.crash}", [life.last_words, *details])
