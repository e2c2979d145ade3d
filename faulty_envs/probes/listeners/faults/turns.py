"""Workers that start together take their numbers in the order in which they were started.

Whoever starts a process writes it into one shared list, and each process adds the numbers that it takes. A process
waits, once and briefly, for those that were started just before it. Threads do the same in memory.
"""

from __future__ import annotations

import math
import os
import threading
import time
import weakref
import zlib
from collections import Counter
from typing import Any, NamedTuple

from faulty_envs import journal
from faulty_envs.probes import frames, is_top
from faulty_envs.probes.taps import processes

FOLDER = "numbers"
# An elder may never make an env, so every wait is bounded. Peers were started by one line, or are one program.
_PEER_SECONDS, _STRANGER_SECONDS, _THREAD_SECONDS = 2.0, 1.0, 0.3
# After this long without another number, a worker is taken to have all its envs.
_QUIET_SECONDS = 0.1
_POLL_SECONDS = 0.002


class _Line(NamedTuple):
    what: str  # "process" or "program" was started; a number was "taken"
    pid: int
    value: int  # who started it, as a hash, or the number
    t: float


class _ThreadTurn:
    def __init__(self, origin: int) -> None:
        self.origin, self.started, self.took = origin, time.perf_counter(), 0.0


_threads: weakref.WeakKeyDictionary[threading.Thread, _ThreadTurn] = weakref.WeakKeyDictionary()
_installed = False
_had_turn: set[int] = set()


def install() -> None:
    global _installed
    _installed = True
    processes.thread_starts.subscribe(_note_thread)
    processes.worker_started.subscribe(lambda pid: _append("process", pid, frames.call_path()))
    processes.program_started.subscribe(_note_program)


def wait() -> set[int]:
    """Returns when it is this thread's turn, with the numbers that are not its to take.

    Those were taken by others since this process started: it is their peer, and no replacement.
    """
    if not _installed:
        return set()
    _wait_for_threads()
    pid = _own_pid()
    if os.getpid() not in _had_turn:
        arrived = time.perf_counter()
        while not _elders_are_done(_read(), pid, arrived):
            time.sleep(_POLL_SECONDS)
        _had_turn.add(os.getpid())
    lines = _read()
    since_start = lines[_start_of(lines, pid) or 0 :]
    taken = [line for line in since_start if line.what == "taken"]
    return {line.value for line in taken if line.pid != pid} - {line.value for line in taken if line.pid == pid}


def first_start() -> float:
    """When this thread was started, if it has yet to take a number; or else never."""
    own = _threads.get(threading.current_thread())
    return own.started if own and not own.took else math.inf


def note_taken(number: int) -> None:
    if _installed:
        _append("taken", _own_pid(), number)


def end_threads_turn() -> None:
    if turn := _threads.get(threading.current_thread()):
        turn.took = time.perf_counter()


_own_pids: dict[int, int] = {}


def _own_pid() -> int:
    """As its starter knows it. On Windows, that is the id of a virtual environment's launcher."""
    if os.getpid() not in _own_pids:
        candidates = [os.getpid(), *([os.getppid()] if os.name == "nt" else [])]
        give_up = time.perf_counter() + (0 if is_top() else _THREAD_SECONDS)  # its starter may be about to write
        while True:
            lines = _read()
            listed = [pid for pid in candidates if _start_of(lines, pid) is not None]
            if listed or time.perf_counter() >= give_up:
                break
            time.sleep(_POLL_SECONDS)
        _own_pids[os.getpid()] = (listed or candidates)[0]
    return _own_pids[os.getpid()]


def _start_of(lines: list[_Line], pid: int) -> int | None:
    """The last, since ids are reused."""
    return max((i for i, line in enumerate(lines) if line.pid == pid and line.what != "taken"), default=None)


def _elders_are_done(lines: list[_Line], pid: int, arrived: float) -> bool:
    now, position = time.perf_counter(), _start_of(lines, pid)
    own = _Line("process", pid, 0, arrived) if position is None else lines[position]
    envs = Counter(line.pid for line in lines if line.what == "taken")
    last_take = {line.pid: line.t for line in lines if line.what == "taken"}
    # A slow start spreads the peers out too.
    patience = arrived + max(_PEER_SECONDS, arrived - own.t)
    usual = None  # how many envs the last peer that is done has
    for elder in lines[:position]:
        if elder.what == "taken" or elder.pid == pid:
            continue
        is_peer = elder.value == own.value and own.t - elder.t < _PEER_SECONDS
        if elder.pid in envs:
            if now - last_take[elder.pid] < _QUIET_SECONDS and not (is_peer and envs[elder.pid] == usual):
                return False
            usual = envs[elder.pid] if is_peer else usual
        elif now < (patience if is_peer else elder.t + _STRANGER_SECONDS if elder.what == "process" else 0):
            return False
    return True


def _wait_for_threads() -> None:
    own = _threads.get(threading.current_thread())
    if own is None or own.took:
        return
    elders = [
        (t, turn) for t, turn in list(_threads.items()) if turn.origin == own.origin and turn.started < own.started
    ]
    for thread, turn in sorted(elders, key=lambda elder: elder[1].started):
        give_up = time.perf_counter() + _THREAD_SECONDS
        together = own.started - turn.started < _THREAD_SECONDS
        while together and thread.is_alive() and not turn.took and time.perf_counter() < give_up:
            time.sleep(_POLL_SECONDS)


def _note_thread(thread: threading.Thread) -> None:
    if type(thread).__hash__ is not None:
        _threads[thread] = _ThreadTurn(frames.call_path())


def _note_program(process: Any) -> None:
    words = process.args if isinstance(process.args, (list, tuple)) else str(process.args).split()
    _append("program", process.pid, zlib.crc32(ascii(words[:2]).encode()))


def _list_file() -> str:
    folder = os.path.join(os.environ[journal.RUN_VARIABLE], FOLDER)
    os.makedirs(folder, exist_ok=True)
    return os.path.join(folder, "turns")


def _append(what: str, pid: int, value: int) -> None:
    if journal.run_dir():
        with open(_list_file(), "ab", buffering=0) as file:
            file.write(f"{what} {pid} {value} {time.perf_counter()}\n".encode())


def _read() -> list[_Line]:
    with open(_list_file(), "a+b") as file:
        file.seek(0)
        rows = [row.split() for row in file.read().decode().split("\n")[:-1]]
    return [_Line(row[0], int(row[1]), int(row[2]), float(row[3])) for row in rows if len(row) == 4]
