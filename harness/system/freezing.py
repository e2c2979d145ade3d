"""Hold processes still, so that their files can be read as of one moment."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from harness.system.processes import alive, to_each

# A thread may never stop: one that waits in vfork for a child that we have stopped, say. It changes no file either.
# Wine never says that a process has stopped, so the wait is short on Windows.
_STOP_SECONDS = 1.0 if sys.platform == "win32" else 10.0
_STILL = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)


@contextmanager
def frozen(find: Callable[[], list[psutil.Process]]) -> Iterator[None]:
    """Looks again after each round, because a process may have started another in between."""
    held: list[psutil.Process] = []
    try:
        while running := [process for process in find() if process not in held]:
            held += running
            _stop(running)
        yield
    finally:
        to_each(held, psutil.Process.resume)


def _stop(processes: list[psutil.Process]) -> None:
    """To suspend is only to ask: a thread first ends the system call that it is in, such as a write or a rename."""
    asked = []
    for process in processes:
        with suppress(psutil.Error):
            process.suspend()
            asked.append(process)
    deadline = time.monotonic() + _STOP_SECONDS
    while not all(map(_is_still, asked)) and time.monotonic() < deadline:
        time.sleep(0.001)


def _is_still(process: psutil.Process) -> bool:
    try:
        if sys.platform == "linux":  # there, a process's status is that of its first thread
            return all(psutil.Process(thread.id).status() in _STILL for thread in process.threads())
        return process.status() in _STILL
    except psutil.NoSuchProcess:  # it may have been only a thread that ended
        return not alive(process)
