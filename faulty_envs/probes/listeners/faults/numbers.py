"""Worker numbers for a script's envs: each takes the lowest that no live env holds, in any process."""

from __future__ import annotations

import os
import sys
import threading
import time
import weakref
from itertools import chain, count
from pathlib import Path

from faulty_envs.probes.listeners.faults import turns


class _Process:
    """POSIX locks belong to a process, which would get its own lock twice, so it keeps a list of them too."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.held: dict[int, int] = {}  # the open file of each number
        self.freed: dict[int, float] = {}  # when it last gave up each number
        self.offered: weakref.WeakSet[WorkerNumber] = weakref.WeakSet()

    def freed_since(self, moment: float) -> set[int]:
        with self.lock:
            return {number for number, when in self.freed.items() if when >= moment}


_processes: dict[int, _Process] = {}  # a fork starts afresh


class WorkerNumber:
    """Held by a lock on a file, which ends with its process however that dies."""

    def __init__(self, run: Path, preferred: int | None = None) -> None:
        own = self._process = _processes.setdefault(os.getpid(), _Process())
        self._pid, self.held = os.getpid(), False
        if preferred is None:
            for offered in list(own.offered):
                offered.release()
        (run / turns.FOLDER).mkdir(exist_ok=True)
        # A thread is the peer of those that held a number as it started, and no replacement for them.
        started = turns.first_start()
        again = chain([preferred] if preferred else [], sorted(own.freed.keys() - own.freed_since(started)))
        self.value = next((number for number in again if self._take(run, number)), 0)
        if not self.value:
            barred = turns.wait() | own.freed_since(started)
            self.value = next(number for number in count(1) if number not in barred and self._take(run, number))
            turns.note_taken(self.value)
        turns.end_threads_turn()
        self.held = True

    def offer(self) -> None:
        """If this process makes another env before `keep` is called, it is this one's replacement."""
        self._process.offered.add(self)

    def keep(self) -> None:
        self._process.offered.discard(self)

    def release(self) -> None:
        if self.held and self._pid == os.getpid():
            self.held = False
            self.keep()
            with self._process.lock:
                self._process.freed[self.value] = time.perf_counter()
                os.close(self._process.held.pop(self.value))

    __del__ = release

    def _take(self, run: Path, number: int) -> bool:
        own = self._process
        with own.lock:
            if number in own.held:
                return False
            descriptor = os.open(run / turns.FOLDER / str(number), os.O_RDWR | os.O_CREAT, 0o666)
            try:
                _lock_file(descriptor)
            except (BlockingIOError, PermissionError):
                os.close(descriptor)
                return False
            own.held[number] = descriptor
            return True


def _lock_file(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # not flock, which a forked child would keep alive
