"""Worker numbers for a script's envs: each takes the lowest that no live env holds, in any process."""

import os
import sys
import threading
import weakref
from itertools import chain, count
from pathlib import Path
from typing import Any

_FOLDER = "numbers"
# POSIX locks belong to a process, which would get its own lock twice, so it keeps a list of them too.
_held: dict[tuple[int, int], int] = {}
_lock = threading.RLock()


class WorkerNumber:
    """Held by a lock on a file, which ends with its process however that dies."""

    def __init__(self, run: Path, preferred: int = 1) -> None:
        (run / _FOLDER).mkdir(exist_ok=True)
        self.value = next(number for number in chain([preferred], count(1)) if _take(run, number))
        self.released = False
        self._give_back: Any = weakref.finalize(self, _give_back, (os.getpid(), self.value))

    def release(self) -> None:
        self.released = True
        if self._give_back:
            self._give_back()

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as of an env that is sent to a child, goes by the original's number."""
        return {**self.__dict__, "_give_back": None}


def _take(run: Path, number: int) -> bool:
    with _lock:
        if (key := (os.getpid(), number)) in _held:
            return False
        descriptor = os.open(run / _FOLDER / str(number), os.O_RDWR | os.O_CREAT, 0o666)
        try:
            _lock_file(descriptor)
        except (BlockingIOError, PermissionError):
            os.close(descriptor)
            return False
        _held[key] = descriptor
        return True


def _give_back(key: tuple[int, int]) -> None:
    if key[0] == os.getpid():
        with _lock:
            os.close(_held.pop(key))


def _lock_file(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # not flock, which a forked child would keep alive
