"""Keep an env's score: its steps, and each episode's raw return. The stack's own figures are never asked for."""

from __future__ import annotations

import os
import weakref
import zlib
from collections.abc import Sequence
from typing import Any

from faulty_envs import journal

#: A killed process takes fewer than this many steps of each env with it, uncounted.
REPORT_EVERY = 256

_open: weakref.WeakSet[Score] = weakref.WeakSet()


class Score:
    def __init__(self, worker: int, agents: int = 1) -> None:
        self.worker, self._pid = worker, os.getpid()
        self.returns = [0.0] * agents
        self.length = self.unreported = 0
        _open.add(self)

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
        if self.length:
            self.record_episode(self.worker, self.returns, self.length, observation, cut)
        self.forget()

    def forget(self) -> None:
        self.returns, self.length = [0.0] * len(self.returns), 0

    def record_episode(
        self, worker: int, returns: Sequence[float], length: int, observation: Any, cut: bool = False
    ) -> None:
        steps, self.unreported = self.unreported, 0
        totals = [journal.finite(total) for total in returns]
        journal.write(
            "episode", worker=worker, returns=totals, length=length, steps=steps, cut=cut, last=_digest(observation)
        )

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


def report_all() -> None:
    for score in list(_open):
        score.report()
