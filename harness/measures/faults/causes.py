"""Does the error that ended a run tell its reader what happened, and to which worker?"""

import re
from collections.abc import Iterable

from harness.history import events as ev
from harness.history import twins
from harness.history.model import History
from harness.history.probe_events import ProcessEnded
from harness.measures.endings import Failure, all_said, failure, hit_the_top, logged, said_after
from harness.measures.faults.reports import said_of
from harness.measures.said import Usual, holds, is_value, messages, shape, tokens
from harness.measures.targets import gives

# An error with nothing to say but its type, or the system's number for a broken pipe. A timeout's type says enough.
_BARE = re.compile(r"(?![\w.]*Timeout(Error)?$)([a-z_][\w.]*\.\w+|\w+(Error|Exception|Interrupt))(: \[\w+ \d+\].*)?")
# No name, though the place of a `nan` in a printed batch moves with the worker.
_MEASURE = re.compile(r"\d+\.\d+\w*|nan|inf", re.IGNORECASE)

_PlacedToken = tuple[str, int, str]


def names_cause(history: History, fault: ev.Fault, ended: Failure | None) -> bool:
    if ended and any(error.injected for error in ended.errors):
        return _shows_our_error(history, fault)
    if fault.nature.family == "crash" and fault.nature.ends_life and hit_the_top(history, fault):
        return True  # the exit status says it
    if fault.nature.raises:
        return _shows_our_error(history, fault) and not _ended_of_something_else(history, fault, ended)
    if fault.nature.spoil and history.target.script:
        said = said_of(history, fault)
        return bool(said.reports or said.undecided) and not _ended_of_something_else(history, fault, ended)
    if ended and any(_telling(history, fault, ended.report.splitlines())):
        return True
    return _tells_of_it(history, fault) and not _ended_of_something_else(history, fault, ended)


def names_worker(history: History, fault: ev.Fault) -> bool | None:
    """True if the error changes when another worker is hit. None if that could not be tried."""
    if twins.other_worker(history) is None or _shows_our_error(history, fault):
        return True
    error_is_recorded = gives(history, ev.Failed)  # or else it has to be told from the rest of the output
    said = _reported(history, fault) if error_is_recorded else [*_news(history, fault), *_logged_news(history, history)]
    words = {word for line in said for word in tokens(line)}
    pids = {born.pid for born in history.of(ev.Born) if str(born.pid) in words}
    life = history.lives.get((fault.worker, fault.life))
    if life and pids == {life.born.pid}:
        return True
    if error_is_recorded and not history.scenario.twin:
        return bool(words & {str(fault.worker), str(fault.worker - 1 + history.target.first_worker)})
    own = _placed_tokens([*said, *_warnings(history, fault)])
    other = _placed_tokens_in(history, twins.OTHER_WORKER)
    if other is None:
        return None
    if not own - other:
        return False
    same = _placed_tokens_in(history, twins.SAME_WORKER)  # what differs here too is a time, a count or noise
    return None if same is None else bool(own & same - other)


def _shows_our_error(history: History, fault: ev.Fault) -> bool:
    """Our headline names the worker too. Earlier releases did not store it, and always used these words."""
    where = "in the learner" if fault.at == "learner" else f"on worker {fault.worker}"
    headline = fault.headline or f"simulated crash {where}"
    return fault.nature.raises and (holds(said_after(history, fault), headline) or holds(logged(history), headline))


def _tells_of_it(history: History, fault: ev.Fault) -> bool:
    """A new line follows the loss of a worker. One in a log file, which has no known time, must come in a twin too."""
    lines = _news(history, fault)
    if not lines and (in_logs := _logged_news(history, history)):
        again = set(map(shape, _logged_news(history, history.twin(twins.SAME_WORKER))))
        lines = [line for line in in_logs if shape(line) in again]
    if lines and history.target.script and twins.other_worker(history) is None:
        # With no worker to name, this is all that tells the line from a remark on a bad result.
        lines = list(filter(Usual(all_said(history.twin(twins.POOR_LUCK))).lacks, lines))
    return bool(lines)


def _ended_of_something_else(history: History, fault: ev.Fault, ended: Failure | None) -> bool:
    if ended is None or ended.report:
        return False
    if history.recovery(fault) and ended.errors and not ended.errors[0].deliberate and not fault.nature.spoil:
        return True  # it got over the fault, and then tripped
    plain = twins.plain_start(history)
    if _ends_so(plain, ended):
        return True
    # It may have gone on, and failed for its bad result. A bare exit status is too little to tell that by.
    last_words = [*messages(ended.detail.splitlines())][-1:]
    has_own_words = bool(ended.errors) or any(map(Usual(plain.output.lines()).lacks, last_words))
    return has_own_words and history.recovery(fault) is not None and _ends_so(history.twin(twins.POOR_LUCK), ended)


def _ends_so(twin: History, ended: Failure) -> bool:
    own = failure(twin)
    return own is not None and (shape(own.summary), own.bare_line) == (shape(ended.summary), ended.bare_line)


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


def _logged_news(history: History, run: History) -> list[str]:
    """What is in the log files of the run, or of one of its twins, and not in those of a twin with no faults."""
    lines = _telling(run, twins.first_blow(history), logged(run))
    return list(filter(Usual(logged(twins.plain_start(history))).lacks, lines)) if lines else []


def _placed_tokens(lines: Iterable[str]) -> set[_PlacedToken]:
    """Each token with its place after the last word, so that "worker 1" differs from "status 1"."""
    placed = set()
    for line in lines:
        word, distance = "", 0
        for token in tokens(line):
            if not _MEASURE.fullmatch(token):
                placed.add((word, distance, token))
            word, distance = (word, distance + 1) if is_value(token) else (token, 0)
    return placed


def _placed_tokens_in(history: History, role: str) -> set[_PlacedToken] | None:
    twin = history.twin(role)
    faults = twin.of(ev.Fault)
    if not faults or not failure(twin):
        return None
    return _placed_tokens([*messages(said_after(twin, faults[0])), *_logged_news(history, twin)])
