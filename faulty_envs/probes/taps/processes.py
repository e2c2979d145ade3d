"""Tell listeners of each thread, process and program that the script starts, and of each process's end.

A *worker* is a process that `multiprocessing` or a fork has started, and a *program* one that `subprocess` or
`os.system` has. The topics stand at the end.
"""

from __future__ import annotations

import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from faulty_envs.probes import frames
from faulty_envs.probes.taps.patching import Topic, wrapping

_FAILED = 1
_afterwards: weakref.WeakKeyDictionary[Any, list[Callable[[], bool]]] = weakref.WeakKeyDictionary()  # by `Popen`
_ended: set[int] = set()


def after_fork(in_child: Callable[[], object], in_parent: Callable[[], object] = lambda: None) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=in_child, after_in_parent=in_parent)


def _tell_of_end(error: BaseException | None) -> None:
    if os.getpid() not in _ended:
        _ended.add(os.getpid())
        process_ends.tell(error)


def _announce_program(command: Any, folder: Any) -> list[Callable[[], bool]]:
    """What the listeners want called at its end."""
    return [afterwards for listener in program_starts.listeners if (afterwards := listener(command, folder))]


def _start_thread(real: Callable[..., None], thread: threading.Thread) -> None:
    thread_starts.tell(thread)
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
        worker_started.tell(pid)
    return pid


def _start_worker(real: Callable[..., None], process: Any) -> None:
    real(process)
    worker_started.tell(process.pid)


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
    worker_runs.tell(process)
    return real(process, *arguments, **keywords)


def _start_program(real: Callable[..., None], process: Any, *arguments: Any, **keywords: Any) -> None:
    command = arguments[0] if arguments else keywords.get("args")
    if afterwards := _announce_program(command, keywords.get("cwd")):
        _afterwards[process] = afterwards
    real(process, *arguments, **keywords)
    program_started.tell(process)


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


_in_popen = wrapping("subprocess:Popen.__init__", _start_program)
_in_worker = wrapping("multiprocessing.process:BaseProcess._bootstrap", _run_worker)

#: Told the `Thread`, before it starts.
thread_starts = Topic(wrapping("threading:Thread.start", _start_thread))
#: Told the worker's id, in its parent.
worker_started = Topic(wrapping("os:fork", _fork), wrapping("multiprocessing.process:BaseProcess.start", _start_worker))
#: Told the `Process`, in a worker of `multiprocessing`, before that runs.
worker_runs = Topic(_in_worker)
#: Told the command and its folder, before the start. A listener may return a function, which is called once the script
#: has waited for the program, if it ended well. False from that makes it seem to have failed.
program_starts = Topic(
    wrapping("os:system", _run_in_shell), _in_popen, wrapping("subprocess:Popen.wait", _wait_for_program)
)
#: Told the `Popen`.
program_started = Topic(_in_popen)
#: Told the error that ended the process's main code, or None. Once in each process.
process_ends = Topic(wrapping("threading:_shutdown", _shut_down, everywhere=False), _in_worker)
