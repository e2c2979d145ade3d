"""Keep an env's score: its steps, and each episode's raw return. The stack's own figures are never asked for."""

from __future__ import annotations

import math
import os
import weakref
import zlib
from typing import Any

from faulty_envs import journal

#: A killed process takes fewer than this many steps of each env with it, uncounted.
REPORT_EVERY = 256
#: Of a batch's rows. Later ones are scored, but get no faults: each worker costs an open file.
MOST_WORKERS = 256

_open: weakref.WeakSet[Any] = weakref.WeakSet()


class Score:
    def __init__(self, worker: int, agents: int = 1) -> None:
        self.worker, self._pid = worker, os.getpid()
        self.returns = [0.0] * agents
        self.length = self.unreported = 0
        report_at_the_end(self)

    def step(self, reward: float, done: bool, observation: Any) -> None:
        """`reward` is the first agent's. Add the others' to `returns` before the call."""
        self.returns[0] += reward
        self.length += 1
        self.unreported += 1
        if done:
            self.end(observation)
        elif self.unreported >= REPORT_EVERY:
            self.report()

    def begin(self) -> None:
        self.end(cut=True)

    def close(self) -> None:
        self.report()

    def end(self, observation: Any = None, cut: bool = False) -> None:
        """`cut` says that a reset came before the env had ended the episode."""
        if self.length and (own := journal.current()):
            steps, self.unreported = self.unreported, 0
            returns = ",".join([repr(float(total)) if math.isfinite(total) else "null" for total in self.returns])
            own.write_json(
                f'"event":"episode","worker":{self.worker},"returns":[{returns}],"length":{self.length},'
                f'"steps":{steps},"cut":{"true" if cut else "false"},"last":{_digest(observation)}'
            )
        self.forget()

    def forget(self) -> None:
        self.returns, self.length = [0.0] * len(self.returns), 0

    def report(self) -> None:
        steps, self.unreported = self.unreported, 0
        if steps and self._pid == os.getpid():  # a fork's copy holds steps that its parent reports
            journal.write("counted", worker=self.worker, steps=steps)


def as_number(reward: Any) -> float:
    """Some envs give an array of one, and some a reward for each objective."""
    try:
        return float(reward.sum() if getattr(reward, "ndim", 0) else reward)
    except (TypeError, ValueError):
        return float("nan")


def _digest(observation: Any) -> int:
    """Tells two runs apart even where all their returns are equal."""
    if isinstance(observation, (dict, tuple)):
        parts = observation.values() if isinstance(observation, dict) else observation
        return zlib.crc32(ascii([_digest(part) for part in parts]).encode())
    if hasattr(observation, "tobytes"):
        return zlib.crc32(observation.tobytes())
    return zlib.crc32(ascii(observation).encode()) if isinstance(observation, (int, float, list)) else 0


def report_at_the_end(score: Any) -> None:
    """Call its `report` before each fault, and as the process ends."""
    _open.add(score)


def report_all() -> None:
    for score in list(_open):
        score.report()
