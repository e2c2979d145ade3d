"""Does the error that ended a run tell its reader what happened, and to which worker?"""

import re
from collections.abc import Iterable

from harness.checks.endings import Failure, failure, hit_the_top, said_after
from harness.checks.evidence import gives
from harness.checks.said import Usual, is_value, messages, shape, tokens
from harness.history import events as ev
from harness.history import twins
from harness.history.model import History
from harness.history.probe_events import ProcessEnded

# An error with nothing to say but its type, or the system's number for a broken pipe. A timeout's type says enough.
_BARE = re.compile(r"(?![\w.]*Timeout(Error)?$)([a-z_][\w.]*\.\w+|\w+(Error|Exception|Interrupt))(: \[\w+ \d+\].*)?")
# No name, though the place of a `nan` in a printed batch moves with the worker.
_MEASURE = re.compile(r"\d+\.\d+\w*|nan|inf", re.IGNORECASE)

_Mark = tuple[str, int, str]


def names_cause(history: History, fault: ev.Fault, ended: Failure | None) -> bool:
    if ended and any(error.injected for error in ended.errors):
        return fault.nature.raises
    if fault.nature.family == "crash" and fault.nature.ends_life and hit_the_top(history, fault):
        return True  # the exit status says it
    if fault.nature.raises:
        return _shows_our_error(history, fault) and not _ended_of_something_else(history, fault, ended)
    if fault.nature.spoil and ended and ended.errors and ended.errors[0].deliberate:
        return not _ended_of_something_else(history, fault, ended)  # even a bare `assert` shows its line
    if ended and any(_telling(history, fault, ended.report.splitlines())):
        return True
    return bool(_news(history, fault)) and not _ended_of_something_else(history, fault, ended)


def names_worker(history: History, fault: ev.Fault) -> bool | None:
    """True if the error changes when another worker is hit. None if that could not be tried."""
    if twins.other_worker(history) is None or _shows_our_error(history, fault):
        return True
    error_is_recorded = gives(history, ev.Failed)  # or else it has to be told from the rest of the output
    said = _reported(history, fault) if error_is_recorded else _news(history, fault)
    words = {word for line in said for word in tokens(line)}
    pids = {born.pid for born in history.of(ev.Born) if str(born.pid) in words}
    life = history.lives.get((fault.worker, fault.life))
    if life and pids == {life.born.pid}:
        return True
    if error_is_recorded and not history.scenario.twin:
        return bool(words & {str(fault.worker), str(fault.worker - 1 + history.target.first_worker)})
    own = _marks([*said, *_warnings(history, fault)])
    other = _marks_in(history.twin(twins.OTHER_WORKER))
    if other is None:
        return None
    if not own - other:
        return False
    same = _marks_in(history.twin(twins.SAME_WORKER))  # what differs here too is a time, a count or noise
    return None if same is None else bool(own & same - other)


def _shows_our_error(history: History, fault: ev.Fault) -> bool:
    """Our message names the worker too. A run of format 1 did not store it, and all began in these words."""
    message = fault.message or f"simulated crash on worker {fault.worker},"
    return fault.nature.raises and any(message in line for line in said_after(history, fault))


def _ended_of_something_else(history: History, fault: ev.Fault, ended: Failure | None) -> bool:
    if ended is None or ended.report:
        return False
    if history.recovery(fault) and ended.errors and not ended.errors[0].deliberate and not fault.nature.spoil:
        return True  # it got over the fault, and then tripped
    twins_end = failure(twins.plain_start(history))
    return twins_end is not None and shape(twins_end.summary) == shape(ended.summary)


def _telling(history: History, fault: ev.Fault, lines: Iterable[str]) -> list[str]:
    """Without the errors that merely follow from a lost worker. Corrupt data is named by whatever trips over it."""
    accidents = {
        str(error).splitlines()[0]
        for process in history.of(ProcessEnded)
        for error in process.errors
        if not error.deliberate and not fault.nature.spoil and not error.kind.endswith("TimeoutError")
    }
    said = messages(lines, with_warnings=False)
    return [line for line in said if not _BARE.fullmatch(line) and not any(map(line.endswith, accidents))]


def _reported(history: History, fault: ev.Fault) -> list[str]:
    return _telling(history, fault, said_after(history, fault))


def _warnings(history: History, fault: ev.Fault) -> set[str]:
    """A warning is no cause, but it may say which worker failed."""
    lines = list(said_after(history, fault))
    return set(messages(lines)) - set(messages(lines, with_warnings=False))


def _news(history: History, fault: ev.Fault) -> list[str]:
    """What follows the fault, and is printed neither before it nor by a twin with no faults."""
    before = Usual(history.output.lines(0, fault.printed))
    closing = [line for closed in history.of(ev.Closed) for line in messages((closed.error or "").splitlines())]
    lines = [line for line in _reported(history, fault) if before.lacks(line) and line not in closing]
    if not lines:
        return []
    usual = Usual(history.output.lines(0, fault.printed), twins.plain_start(history).output.lines())
    return list(filter(usual.lacks, lines))


def _marks(lines: Iterable[str]) -> set[_Mark]:
    """Each token with its place after the last word, so that "worker 1" differs from "status 1"."""
    marks = set()
    for line in lines:
        word, distance = "", 0
        for token in tokens(line):
            if not _MEASURE.fullmatch(token):
                marks.add((word, distance, token))
            word, distance = (word, distance + 1) if is_value(token) else (token, 0)
    return marks


def _marks_in(twin: History) -> set[_Mark] | None:
    faults = twin.of(ev.Fault)
    return _marks(messages(said_after(twin, faults[0]))) if faults and failure(twin) else None
