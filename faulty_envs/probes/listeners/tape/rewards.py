"""Reward functions play a tape: each completion gets a reward that follows from its number alone.

An untrained model may earn the same for every completion, and then no gradient would show. With no settings, each
function plays a tape of its own, and keeps its Nones. With them, all but the heaviest give 0, and that one has:

- `reversed`: the lowest rewards are the highest
- `raised`: the numbers of completions that get the highest reward of all
- `best_every`: so does each n-th, for a script that asks only whether a reward is 1
- `tied`: so many completions, from the first, all get the same
- `scale`: a factor for all
"""

from __future__ import annotations

import time
from hashlib import blake2b
from typing import Any

from faulty_envs.probes import records
from faulty_envs.probes.taps.rewards import calls

_LOWEST, _HIGHEST = 0.1, 0.9
#: What a correct answer usually gets. Equal copies of it have a spread of exactly 0.
_BEST = 1.0


def reward_for(seed: int, number: int, scorer: int = 0, rank: int = 0) -> float:
    """From a hash, since listeners count the draws of every generator."""
    digest = blake2b(f"{seed}/{rank}/{scorer}/{number}".encode(), digest_size=4).digest()
    return _LOWEST + (_HIGHEST - _LOWEST) * int.from_bytes(digest, "big") / 2**32


class RewardTape:
    def __init__(self, seed: int, settings: dict[str, Any] | None) -> None:
        self._seed, self._settings = seed, settings

    def play(self, scoring: calls.Scoring) -> None:
        if self._settings is None:
            taped = [reward_for(self._seed, number, scoring.scorer, records.rank()) for number in scoring.numbers]
            scoring.rewards = [None if own is None else new for own, new in zip(scoring.rewards, taped)]
        elif scoring.is_of_the_heaviest:
            scoring.rewards = [self._varied(number, self._settings) for number in scoring.numbers]
        else:
            scoring.rewards = [0.0] * len(scoring.numbers)
        if scoring.is_of_the_heaviest:
            _count_as_rows(scoring.numbers)

    def _varied(self, number: int, settings: dict[str, Any]) -> float:
        is_raised = number in settings.get("raised", ()) and not records.rank()
        is_due = "best_every" in settings and not number % settings["best_every"]
        if is_raised or is_due or number < settings.get("tied", 0):
            return _BEST
        reward = reward_for(self._seed, number, rank=records.rank())
        return float(settings.get("scale", 1) * (_LOWEST + _HIGHEST - reward if settings.get("reversed") else reward))


def _count_as_rows(numbers: range) -> None:
    """Those who wait for the envs to play count a completion as an episode of one step."""
    marks = [0.0] * records.MARKS
    rows = [records.ROW.pack(0, n, n + 1, 1, records.GOES_ON, time.perf_counter(), *marks) for n in numbers]
    records.append(records.TAPE, b"".join(rows))
