"""Append events to this process's own JSONL file in the run directory. Outside a run, nothing is written."""

from __future__ import annotations

import json
import math
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from faulty_envs import stacks

RUN_VARIABLE = "RL_HARNESS_RUN"
#: The `RANK` that the harness itself was started with, as in a cluster's pod. It is no rank of the script's.
OUTER_RANK_VARIABLE = "RL_HARNESS_OUTER_RANK"
JOURNALS = "journal"
OUTPUT = "output.txt"

_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
_encoder = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False, ensure_ascii=False)


def _encode(event: object) -> bytes:
    return _encoder.encode(event).encode(errors="replace")


def run_dir() -> Path | None:
    folder = os.environ.get(RUN_VARIABLE)
    return Path(folder) if folder else None


class Journal:
    """One write for each line and no buffer, so whatever was recorded survives SIGKILL."""

    def __init__(self, run: Path) -> None:
        self.run, self._lock = run, threading.RLock()  # a finalizer or a signal handler may write too
        #: The process's place in a distributed job. Launchers such as torchrun give it, and children inherit it.
        rank = os.environ.get("RANK", "")
        self.rank = int(rank) if rank.isdecimal() and rank != os.environ.get(OUTER_RANK_VARIABLE) else 0
        # Process ids are reused, above all on Windows.
        self._fd = os.open(run / JOURNALS / f"{os.getpid()}-{os.urandom(4).hex()}.jsonl", _APPEND, 0o666)

    def write(self, event: dict[str, object], encode: Callable[[Any], bytes] = _encode, t: float | None = None) -> None:
        with self._lock:
            # perf_counter is one clock for the whole machine, and nobody sets it back.
            event["t"] = round(t or time.perf_counter(), 6)
            if self.rank:
                event["rank"] = self.rank
            os.write(self._fd, encode(event) + b"\n")

    def write_json(self, members: str, t: float | None = None) -> None:
        """For an event that comes hundreds of times a second, and holds only numbers: encoding costs the most."""
        with self._lock:
            os.write(self._fd, f'{{{members},"rank":{self.rank},"t":{t or time.perf_counter():.6f}}}\n'.encode())

    def close(self) -> None:
        os.close(self._fd)


_by_pid: dict[tuple[int, str], Journal] = {}


def current() -> Journal | None:
    """This process's journal, opened on first use. A forked child gets a new one."""
    key = os.getpid(), os.environ.get(RUN_VARIABLE, "")
    if key[1] and key not in _by_pid:
        _by_pid.setdefault(key, Journal(Path(key[1])))
        stacks.arm(Path(key[1]))
    return _by_pid.get(key)


def write(event: str, **fields: object) -> None:
    if journal := current():
        journal.write({"event": event, **fields})


def write_past(t: float | None, event: str, **fields: object) -> None:
    """An event that happened at `t`, by `time.perf_counter`, and was noticed only now."""
    if journal := current():
        journal.write({"event": event, **fields}, t=t)


def finite(number: float) -> float | None:
    """JSON has no NaN or infinity."""
    return number if math.isfinite(number) else None


def printed() -> int:
    """How many bytes of output the run has made so far."""
    run = run_dir()
    return os.path.getsize(run / OUTPUT) if run and os.path.exists(run / OUTPUT) else 0
