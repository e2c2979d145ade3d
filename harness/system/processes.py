"""Small questions about processes that may end at any moment."""

import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

_KILL_SECONDS = 30.0


def alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def command_line(process: psutil.Process) -> str:
    with suppress(psutil.Error, OSError):
        return " ".join(process.cmdline())[:300] or process.name()
    return "(unknown command)"


def to_each(processes: Iterable[psutil.Process], action: Callable[[psutil.Process], None]) -> None:
    """Any of them may have ended by now."""
    for process in processes:
        with suppress(psutil.Error):
            action(process)


def kill_all(find: Callable[[], list[psutil.Process]]) -> None:
    """Looks again after each round, because a process may have started another in between."""
    deadline = time.monotonic() + _KILL_SECONDS
    while doomed := find():
        if time.monotonic() > deadline:
            raise TimeoutError(f"the processes {sorted(process.pid for process in doomed)} could not be killed")
        to_each(doomed, psutil.Process.kill)
        time.sleep(0.005)


def exit_status(code: int) -> str:
    if code < 0 and -code in signal.valid_signals():
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
