"""Tell listeners of each thread, process and program that the script starts, and of each process's end.

Nothing is patched until a listener needs it. A *worker* is a process that `multiprocessing` or a fork has started, and
a *program* one that `subprocess` or `os.system` has.
"""

from __future__ import annotations

import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from faulty_envs.on_import import when_imported
from faulty_envs.probes import frames
from faulty_envs.probes.taps import patching

_FAILED = 1

_for_threads: list[Callable[[threading.Thread], None]] = []
_for_workers: list[Callable[[int], None]] = []
_for_programs: list[Callable[[Any], None]] = []
_around_programs: list[Callable[[Any, Any], Callable[[], bool] | None]] = []
_in_workers: list[Callable[[Any], None]] = []
_for_ends: list[Callable[[BaseException | None], None]] = []

_afterwards: weakref.WeakKeyDictionary[Any, list[Callable[[], bool]]] = weakref.WeakKeyDictionary()  # by `Popen`
_ended: set[int] = set()


def before_thread(listener: Callable[[threading.Thread], None]) -> None:
    patching.wrap("threading:Thread.start", _start_thread)
    _for_threads.append(listener)


def on_worker_started(listener: Callable[[int], None]) -> None:
    """In the parent, with the worker's id."""
    patching.wrap("os:fork", _fork)
    patching.wrap("multiprocessing.process:BaseProcess.start", _start_worker)
    _for_workers.append(listener)


def on_program_started(listener: Callable[[Any], None]) -> None:
    """With its `Popen`."""
    patching.wrap("subprocess:Popen.__init__", _start_program)
    _for_programs.append(listener)


def around_program(listener: Callable[[Any, Any], Callable[[], bool] | None]) -> None:
    """The listener gets the command and its folder, before the start, and may return a function.

    That is called once the script has waited for the program, if it ended well. False makes it seem to have failed.
    """
    patching.wrap("os:system", _run_in_shell)
    patching.wrap("subprocess:Popen.__init__", _start_program)
    patching.wrap("subprocess:Popen.wait", _wait_for_program)
    _around_programs.append(listener)


def in_new_worker(listener: Callable[[Any], None]) -> None:
    """In a worker of `multiprocessing`, with its `Process`, before that runs."""
    patching.wrap("multiprocessing.process:BaseProcess._bootstrap", _run_worker)
    _in_workers.append(listener)


def after_fork(in_child: Callable[[], object], in_parent: Callable[[], object] = lambda: None) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=in_child, after_in_parent=in_parent)


def on_end(listener: Callable[[BaseException | None], None]) -> None:
    """Once in each process, as its main code ends, with the error that ended it."""
    patching.wrap("threading:_shutdown", _shut_down, everywhere=False)
    patching.wrap("multiprocessing.process:BaseProcess._bootstrap", _run_worker)
    _for_ends.append(listener)


def force_start_method(method: str) -> None:
    """On `multiprocessing`, whichever the script asks for."""

    def force(context: Any) -> None:
        chosen = context._concrete_contexts[method]
        context._concrete_contexts.update(dict.fromkeys(context._concrete_contexts, chosen))
        context._default_context._default_context = chosen

    when_imported("multiprocessing.context", force)


def _tell(listeners: list[Callable[[Any], None]], subject: Any) -> None:
    for listener in listeners:
        listener(subject)


def _tell_of_end(error: BaseException | None) -> None:
    if os.getpid() not in _ended:
        _ended.add(os.getpid())
        _tell(_for_ends, error)


def _announce_program(command: Any, folder: Any) -> list[Callable[[], bool]]:
    """What the listeners want called at its end."""
    return [afterwards for listener in _around_programs if (afterwards := listener(command, folder))]


def _start_thread(real: Callable[..., None], thread: threading.Thread) -> None:
    _tell(_for_threads, thread)
    real(thread)


def _shut_down(wait_for_threads: Callable[[], None]) -> None:
    """Python calls `threading._shutdown` first of all on its way out. `sys.excepthook` stays the script's to set."""
    try:
        _tell_of_end(getattr(sys, "last_value", None))
    finally:
        wait_for_threads()


def _fork(real: Callable[[], int]) -> int:
    caller = sys._getframe(2).f_code.co_filename  # past the wrapper
    pid = real()
    if pid and not frames.is_standard(caller):  # multiprocessing's forks are told of as it starts them
        _tell(_for_workers, pid)
    return pid


def _start_worker(real: Callable[..., None], process: Any) -> None:
    real(process)
    _tell(_for_workers, process.pid)


def _run_worker(real: Callable[..., Any], process: Any, *arguments: Any, **keywords: Any) -> Any:
    """A worker of `multiprocessing` catches its own error, and then skips Python's way out."""
    run = process.run

    def watched_run() -> None:
        try:
            run()
        except Exception as error:
            _tell_of_end(error)
            raise
        finally:
            _tell_of_end(None)

    process.run = watched_run
    _tell(_in_workers, process)
    return real(process, *arguments, **keywords)


def _start_program(real: Callable[..., None], process: Any, *arguments: Any, **keywords: Any) -> None:
    command = arguments[0] if arguments else keywords.get("args")
    if afterwards := _announce_program(command, keywords.get("cwd")):
        _afterwards[process] = afterwards
    real(process, *arguments, **keywords)
    _tell(_for_programs, process)


def _wait_for_program(real: Callable[..., int], process: Any, *arguments: Any, **keywords: Any) -> Any:
    real(process, *arguments, **keywords)
    afterwards = _afterwards.pop(process, [])
    if not process.returncode and not all(is_well() for is_well in afterwards):
        process.returncode = _FAILED
    return process.returncode


def _run_in_shell(real: Callable[[Any], int], command: Any) -> int:
    afterwards = _announce_program(command, None)
    status = real(command)
    if status or all(is_well() for is_well in afterwards):
        return status
    return _FAILED if os.name == "nt" else _FAILED << 8
