"""Tell an error in our own code from the script's errors, which pass through our patches too."""

from __future__ import annotations

import functools
import opcode
import os
from collections.abc import Callable
from types import CodeType, FrameType, TracebackType
from typing import Any

from faulty_envs import effects, journal
from faulty_envs.probes import frames

# A script may build on these envs itself.
_NOT_PROBES = ("cartpole.py", "convert.py", "multi_agent.py", "reset_budget.py", "spec.py", "wrapper.py")
_LONGEST_MESSAGE = 300


def report(error: BaseException, write: Callable[..., None] = journal.write) -> None:
    """End the run, with no verdict on the script."""
    import traceback

    stack = traceback.extract_tb(error.__traceback__)
    lines = [f"{frame.filename}:{frame.lineno} in {frame.name}: {frame.line}" for frame in stack]
    write("probe_failed", error=f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE], frames=lines)
    write("enough")


def report_if_ours(error: BaseException) -> None:
    """For a patch that calls the real thing. It must ask at once, since the script may swallow the error."""
    ours = [trace for trace in traces(error) if _is_a_probes(trace.tb_frame.f_code.co_filename)]
    if ours and isinstance(error, Exception) and not _is_meant(error, ours[-1]) and not _passes_on(error, ours[-1]):
        report(error)


class reported:
    """Around a listener, which makes no call of the script's. A class, so that it adds no frame to a traceback."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, Exception):
            ours = [each for each in traces(error) if frames.is_ours(each.tb_frame.f_code.co_filename)]
            if not _is_meant(error, ours[-1]):
                report(error)


def traces(error: BaseException) -> list[TracebackType]:
    """Outermost first."""
    found, trace = [], error.__traceback__
    while trace:
        found.append(trace)
        trace = trace.tb_next
    return found


def is_at_a_raise(trace: TracebackType) -> bool:
    return _operation(trace) in ("RAISE_VARARGS", "RERAISE")


def _is_a_probes(file: str) -> bool:
    return frames.is_ours(file) and os.path.basename(file) not in _NOT_PROBES


def _is_meant(error: BaseException, last_of_ours: TracebackType) -> bool:
    """A fault, a refusal, or what the script's signal handler raised in the middle of our work."""
    if last_of_ours.tb_frame.f_code in (effects.hang.__code__, effects.stall.__code__):  # it broke out of a wait
        return True
    if (inner := last_of_ours.tb_next) is None:
        return is_at_a_raise(last_of_ours) and not isinstance(error, AssertionError)
    file, values = inner.tb_frame.f_code.co_filename, inner.tb_frame.f_locals.values()
    return frames.is_ours(file) or any(isinstance(value, FrameType) for value in values)


def _passes_on(error: BaseException, last_of_ours: TracebackType) -> bool:
    """Whether that frame was making the script's own call: with its arguments as they came, or to what it wraps."""
    if _operation(last_of_ours) == "CALL_FUNCTION_EX":
        return True
    if (inner := last_of_ours.tb_next) is None:  # the real thing is native, so it has no frame
        return isinstance(error, (OSError, ImportError))
    called = inner.tb_frame.f_code
    return called.co_name == "<module>" or any(
        _code_of(each) is called for each in last_of_ours.tb_frame.f_locals.values()
    )


def _code_of(value: Any) -> CodeType | None:
    while isinstance(value, functools.partial):
        value = value.func
    if not callable(value):
        return None
    return getattr(value, "__code__", None) or getattr(type(value).__call__, "__code__", None)


def _operation(trace: TracebackType) -> str:
    return opcode.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]]
