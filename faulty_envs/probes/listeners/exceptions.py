"""Journal what ended each process: the error, its chain of causes, and whether we injected it."""

from __future__ import annotations

import atexit
import os
from collections.abc import Iterator
from typing import Any

from faulty_envs import journal, score
from faulty_envs.errors import EnvError
from faulty_envs.probes import frames, is_top, own_errors
from faulty_envs.probes.taps import patching, processes

_MOST_CAUSES, _LONGEST_MESSAGE = 20, 2000
#: Told the error that ends a process, and each of its causes.
fatal_errors = patching.Topic()


def install(settings: dict[str, Any]) -> None:
    if is_top():
        journal.write("script_began", pid=os.getpid())
    atexit.register(score.report_all)
    processes.process_ends.subscribe(_record_end)


def _record_end(error: BaseException | None) -> None:
    score.report_all()
    for each in _chain(error):
        own_errors.report_if_ours(each)
        fatal_errors.tell(each)
    journal.write("process_ended", pid=os.getpid(), top=is_top(), errors=[_describe(each) for each in _chain(error)])


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and the causes that its traceback shows."""
    waiting = [error]
    for _ in range(_MOST_CAUSES):
        if waiting and (error := waiting.pop(0)) is not None:
            yield error
            if any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__):
                waiting += error.exceptions  # type: ignore[attr-defined]
            waiting.append(error.__cause__ if error.__suppress_context__ else error.__context__)


def _describe(error: BaseException) -> dict[str, object]:
    try:
        message = str(error)[:_LONGEST_MESSAGE]
    except Exception:  # the script's own __str__
        message = ""
    return {
        "kind": type(error).__name__,
        "message": message,
        "injected": isinstance(error, EnvError),
        "deliberate": _deliberate(error),
    }


def _deliberate(error: BaseException) -> bool:
    """Someone wrote a `raise` for this case. A broken pipe, or an index into None, only follows from it."""
    if not (traces := own_errors.traces(error)):
        return True
    code = traces[-1].tb_frame.f_code
    if isinstance(error, OSError) and not isinstance(error, TimeoutError) and frames.is_standard(code.co_filename):
        return False
    return own_errors.is_at_a_raise(traces[-1])
