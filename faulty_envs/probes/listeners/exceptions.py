"""Journal what ended each process: the error, its chain of causes, and whether we injected it."""

from __future__ import annotations

import atexit
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from faulty_envs import journal, score
from faulty_envs.errors import EnvError
from faulty_envs.on_import import when_imported
from faulty_envs.probes import frames, is_top, own_errors

_MOST_CAUSES, _LONGEST_MESSAGE = 20, 2000
_ended: set[int] = set()
#: Each is called with the error that ends a process, and with each of its causes.
listeners: list[Callable[[BaseException], None]] = [own_errors.report_if_ours]


def install(settings: dict[str, Any]) -> None:
    if is_top():
        journal.write("script_began", pid=os.getpid())
    atexit.register(score.report_all)
    _watch_the_main_thread()
    when_imported("multiprocessing.process", _watch_children)


def _watch_the_main_thread() -> None:
    """Python calls `threading._shutdown` first of all on its way out. `sys.excepthook` stays the script's to set."""
    wait_for_threads = threading._shutdown  # type: ignore[attr-defined]

    @functools.wraps(wait_for_threads)
    def shutdown() -> None:
        try:
            _record_end(getattr(sys, "last_value", None))
        finally:
            wait_for_threads()

    threading._shutdown = shutdown  # type: ignore[attr-defined]


def _watch_children(module: Any) -> None:
    """A child of `multiprocessing` catches its own error, and then skips Python's way out."""
    bootstrap = module.BaseProcess._bootstrap

    @functools.wraps(bootstrap)
    def watched_bootstrap(process: Any, *arguments: Any, **keywords: Any) -> Any:
        run = process.run

        def watched_run() -> None:
            try:
                run()
            except Exception as error:
                _record_end(error)
                raise
            finally:
                _record_end(None)

        process.run = watched_run
        return bootstrap(process, *arguments, **keywords)

    module.BaseProcess._bootstrap = watched_bootstrap


def _record_end(error: BaseException | None) -> None:
    if os.getpid() not in _ended:
        _ended.add(os.getpid())
        score.report_all()
        for each in _chain(error):
            for listener in listeners:
                listener(each)
        journal.write("process_ended", pid=os.getpid(), top=is_top(), errors=[_describe(e) for e in _chain(error)])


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
