"""Where the harness itself got in a script's way, the script is not to blame for what followed."""

from collections.abc import Iterator

from harness.history import events as ev
from harness.history.file_events import ConnectionStopped, FileNeeded, ProbeFailed, WriteDenied, WriteStopped
from harness.history.model import History
from harness.history.verdict import Finding, Verdict, inconclusive
from harness.measures.endings import failure

# An audit's other checks rest on gradients that the script went on to take.
_AUDIT_CHECKS_OF_A_CRASH = ("survives_episode_ends",)


def obstacle(history: History) -> Finding | None:
    """What leaves every check without evidence."""
    for run in _runs(history):
        for error in run.of(ProbeFailed):
            return inconclusive(str(error), *error.frames)
    # In other trials, a twin that was stopped spoils only the checks that ask for it.
    for run in _runs(history) if history.scenario.trial == "audit" else [history]:
        stops: list[ev.Event] = [*run.of(WriteStopped), *run.of(WriteDenied), *run.of(FileNeeded)]
        for stop in stops:
            return inconclusive(str(stop))
    return None


def refusals(history: History) -> list[ConnectionStopped]:
    """One for each place."""
    by_place: dict[str, ConnectionStopped] = {}
    for run in _runs(history):
        for refusal in run.of(ConnectionStopped):
            by_place.setdefault(refusal.place, refusal)
    return list(by_place.values())


def in_view_of(refused: list[ConnectionStopped], history: History, finding: Finding) -> Finding:
    """The finding, unless a refused connection may have caused it."""
    if not refused or finding.verdict not in (Verdict.FAIL, Verdict.INCONCLUSIVE):
        return finding
    if finding.verdict is Verdict.FAIL and _has_another_cause(history, finding):
        return finding
    if finding.verdict is Verdict.INCONCLUSIVE and not any(map(_broke_off, _runs(history))):
        return finding
    seen = f"what followed: {finding.reason}"
    return inconclusive(str(refused[0]), *map(str, refused[1:]), seen, *finding.evidence).named(finding.name)


def _has_another_cause(history: History, finding: Finding) -> bool:
    if history.scenario.trial == "audit":
        return finding.name not in _AUDIT_CHECKS_OF_A_CRASH
    ending = failure(history) if history.scenario.trial == "faults" else None
    if not ending or not any(error.injected for error in ending.errors):
        return False
    # It died of our fault, and tried no connection in dealing with that.
    last_fault = history.last(ev.Fault)
    return last_fault is not None and all(refusal.t < last_fault.t for refusal in history.of(ConnectionStopped))


def _broke_off(run: History) -> bool:
    return bool(run.of(ev.TimedOut)) or any(exited.code > 0 for exited in run.of(ev.Exited))


def _runs(history: History) -> Iterator[History]:
    """A twin that was abandoned halfway counts for nothing."""
    yield history
    yield from (twin for twin in history.stored_twins() if twin.of(ev.Ended))
