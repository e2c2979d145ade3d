"""How a run ended, whether a driver or a script's probes tell of it."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.history import events as ev
from harness.history import twins
from harness.history.file_events import FileWritten, written_paths
from harness.history.model import History
from harness.history.probe_events import Error, ProcessEnded, ScriptBegan
from harness.measures import NoSubject, tolerances
from harness.measures.said import error_line, messages, source_line
from harness.measures.targets import gives
from harness.system.processes import exit_status


class Failure(NamedTuple):
    t: float  # when the error came, which may be long before the exit
    summary: str
    detail: str
    errors: list[Error]  # a script's: what ended it, and then the causes
    report: str = ""  # an adapter's: the traceback that reached the driver

    @property
    def bare_line(self) -> str:
        """An error with no message, as from a bare `assert`, says what it has to say by its line of code."""
        return source_line(self.detail) if self.errors and not self.errors[0].message else ""


def failure(history: History) -> Failure | None:
    if not gives(history, ProcessEnded):
        failed = history.last(ev.Failed)
        return Failure(failed.t, error_line(failed.error), failed.error, [], failed.error) if failed else None
    exited, ended = history.last(ev.Exited), main_thread_end(history)
    errors = ended.errors if ended else []
    if not (exited.code if exited else errors):
        return None
    size = tolerances.LAST_WORDS_BYTES
    tail = history.output.tail(size)
    if errors:
        first_line, *more = str(errors[0]).splitlines()
        summary = (first_line.rstrip() + _in_a_rank(history))[:300]
        if more and first_line in (longer := history.output.tail(size * 16)):  # a tensor would hide the traceback
            tail = (longer.rpartition(first_line)[0] + first_line)[-size:]
    else:
        assert exited
        last_words = [*messages(tail.splitlines())][-1:]
        summary = ", after ".join([f"the script {exit_status(exited.code)}", *(repr(w[:200]) for w in last_words)])
    return Failure(ended.t if ended else exited.t if exited else history.seconds, summary, tail, errors)


def _in_a_rank(history: History) -> str:
    """A launcher's own error says only that a rank has failed."""
    is_distributed = any(born.rank for born in history.of(ev.Born))
    first = next((ended for ended in history.of(ProcessEnded) if ended.errors), None)
    if not (is_distributed and first) or first.top:
        return ""
    return f" after rank {first.rank} ended with {str(first.errors[0]).splitlines()[0]}"


def main_thread_end(history: History) -> ProcessEnded | None:
    """That of a script's last Python process that has none above it."""
    began = history.last(ScriptBegan)
    return next((ended for ended in history.of(ProcessEnded) if began and ended.pid == began.pid), None)


def finished(history: History) -> bool:
    """The target did all that it was asked to, up to closing."""
    if failure(history):
        return False
    if gives(history, ProcessEnded):
        return bool(history.of(ev.Exited) or history.of(ev.Stopped))
    return bool(history.of(ev.Closing))


def hit_the_top(history: History, fault: ev.Fault) -> bool:
    """It fired in the very process that the user started."""
    life = history.lives.get((fault.worker, fault.life))
    tops: list[ScriptBegan | ev.Exited] = [*history.of(ScriptBegan), *history.of(ev.Exited)]
    return life is not None and any(top.pid == life.born.pid for top in tops)


def said_after(history: History, fault: ev.Fault) -> Iterator[str]:
    """The output that follows the fault, and the error that an adapter raised."""
    yield from history.output.lines(fault.printed)
    if ended := failure(history):
        yield from ended.report.splitlines()


def logged(history: History) -> list[str]:
    """What a script wrote to text files. Those in the user's own folder are not kept, so a twin writes them again."""
    if not history.scenario.scratch and written_paths(history.of(FileWritten)):
        return history.twin(twins.REPEAT).output.logged
    return history.output.logged


def all_said(history: History, start: int = 0) -> list[str]:
    """The output from a byte offset on, and the log files."""
    ended = failure(history)
    return [*history.output.lines(start), *logged(history), ended.bare_line if ended else ""]


def leaked_processes(history: History) -> list[ev.Leaked]:
    leaks = history.of(ev.Leaked)
    if not leaks and any([history.of(ev.TimedOut), history.of(ev.Stopped)]):
        raise NoSubject("the harness had to end the run")
    return leaks
