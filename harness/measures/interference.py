"""Where the harness itself got in a script's way: by its guard, or by an error in a probe."""

from harness.history import events as ev
from harness.history.file_events import ConnectionStopped, FileNeeded, ProbeFailed, WriteDenied, WriteStopped
from harness.history.model import History


def obstacle(history: History) -> ev.Event | None:
    """What leaves every check without evidence. As a string, it says why."""
    for run in _runs(history):
        for error in run.of(ProbeFailed):
            return error
    # In other trials, a twin that was stopped spoils only the checks that ask for it.
    for run in _runs(history) if history.scenario.trial == "audit" else [history]:
        stops: list[ev.Event] = [*run.of(WriteStopped), *run.of(WriteDenied), *run.of(FileNeeded)]
        for stop in stops:
            return stop
    return None


def refusals(history: History) -> list[ConnectionStopped]:
    """One for each place."""
    by_place: dict[str, ConnectionStopped] = {}
    for run in _runs(history):
        for refusal in run.of(ConnectionStopped):
            by_place.setdefault(refusal.place, refusal)
    return list(by_place.values())


def any_run_broke_off(history: History) -> bool:
    return any(run.of(ev.TimedOut) or any(exited.code > 0 for exited in run.of(ev.Exited)) for run in _runs(history))


def _runs(history: History) -> list[History]:
    """A twin that was abandoned halfway counts for nothing."""
    return [history, *(twin for twin in history.stored_twins() if twin.of(ev.Ended))]
