"""One env's tape: short episodes whose data ignores the actions, and is the same in every twin but for its changes.

A *row* is one observation, counted from 0 over the env's life. Every observation stands for one number of either sign,
its *level*. An episode has one reward that is not zero, so that a script's normalisers have nothing else to rescale.
"""

from __future__ import annotations

import random
from typing import Any, NamedTuple

from faulty_envs import journal
from faulty_envs.probes import ending, frames
from faulty_envs.probes.records import GOES_ON, TERMINATED, TRUNCATED

SHORTEST, LONGEST = 9, 13
#: The steps that are rewarded: the middle one in every third episode, and the first in the others.
FIRST, MIDDLE = 1, 5
#: It outweighs what a new network estimates. A changed reward has the other sign, which survives any clipping.
REWARD = -5.0
_MOST_SEEDS, _SIZE_OF_A_PAIR = 8, 0.8


class Row(NamedTuple):
    env: int
    number: int
    episode: int
    step: int
    end: int
    level: float


class TapeStep(NamedTuple):
    row: Row  # that the step leads to
    reward: float
    terminated: bool
    truncated: bool


def rewarded_step(episode: Any) -> Any:
    """For a number or an array of them."""
    return FIRST + (MIDDLE - FIRST) * (episode % 3 == 0)


def is_odd(bits: int) -> bool:
    return bin(bits).count("1") % 2 == 1


def is_negative(env: int, row: int) -> bool:
    """On an unchanged tape. These signs are balanced over any few rows or envs, so running statistics hardly move."""
    return is_odd(env) ^ is_odd(row)


class Tape:
    """`settings` hold a `seed`, and any of these:

    - `rewards`, `observations`, `ends`: the [env, row] pairs at which that datum is changed. A step's reward belongs
      to the row that it starts from, and an end to the final observation.
    - `row_mask`, `odd_envs`: an observation is negated if its row shares an odd number of bits with the mask, and once
      more if its env is listed
    - `last_pair`: in its `env`, the last two observations that each episode acts on have one size and opposite signs.
      The first has its `sign`. So two twins can differ in nothing but their order, which no normaliser remembers.
    - `other_rewards`: every reward is changed
    - `reward_scale`: every reward is so many times as large
    - `time_limit`: truncated episodes last this long
    - `unflagged`: the script is not told of a truncation, since its own limit comes at that step
    - `only_end`, `endless`: all episodes end in this way, or none does
    - `unending`: in its `envs` no episode ends. The twin is over once the script has cut two short, or let one outlast
      its `steps`.
    """

    def __init__(self, number: int, settings: dict[str, Any]) -> None:
        self.number, self._settings = number, settings
        self._rewards, self._observations, self._ends = (
            {row for env, row in settings.get(datum, ()) if env == number}
            for datum in ("rewards", "observations", "ends")
        )
        self._row_mask, self._odd_env = settings.get("row_mask", 0), number in settings.get("odd_envs", ())
        self._random = random.Random(f"{settings['seed']}/{number}")
        self._row, self._episode, self._step, self._length = -1, 0, 0, 0
        self._seed: str | None = None
        self._seeds_told = 0
        self._ends_passed: set[int] = set()
        unending = settings.get("unending") or {"envs": ()}
        self._most_steps: int | None = unending["steps"] if number in unending["envs"] else None
        self.only_end: int | None = settings.get("only_end")
        last_pair = settings.get("last_pair") or {"env": None}
        self._pair_sign: int = last_pair["sign"] if last_pair["env"] == number else 0
        self.latest = Row(number, -1, 0, 0, GOES_ON, 0.0)

    def reset(self, seed: object = None) -> Row:
        if seed is not None:
            self._seed = ascii(seed)
        if self._step or not self._episode:
            self._begin_episode()
        return self._play(GOES_ON)

    def step(self) -> TapeStep:
        if self._seed is not None and self._seeds_told < _MOST_SEEDS:
            journal.write("env_seeded", env=self.number, seed=self._seed)
            self._seed, self._seeds_told = None, self._seeds_told + 1
        if self._step == self._length:
            self._step_past_the_end()
        if self._most_steps and (self._step > self._most_steps or self._episode > 2):
            ending.enough()
        self._step += 1
        reward = self._reward()
        end = self._end() if self._step == self._length else GOES_ON
        row = self._play(end)
        if end and self._row in self._ends:
            end = TERMINATED + TRUNCATED - end
        if end == TRUNCATED and self._settings.get("unflagged"):
            end = GOES_ON
        return TapeStep(row, reward, end == TERMINATED, end == TRUNCATED)

    def _step_past_the_end(self) -> None:
        if (end := self._end()) not in self._ends_passed:
            self._ends_passed.add(end)
            kind = "termination" if end == TERMINATED else "truncation"
            journal.write("end_passed", env=self.number, end=kind, line=frames.users_line())
        self._begin_episode()

    def _begin_episode(self) -> None:
        self._episode, self._step = self._episode + 1, 0
        self._length = self._random.randint(SHORTEST, LONGEST)
        if self._settings.get("endless") or self._most_steps:
            self._length = -1
        elif self._end() == TRUNCATED:
            self._length = self._settings.get("time_limit") or self._length

    def _end(self) -> int:
        return self.only_end or (TERMINATED if (self._episode + self.number) % 2 else TRUNCATED)

    def _reward(self) -> float:
        if self._settings.get("other_rewards"):
            return (-1.0) ** (self._row // 3) * 10.0 ** (self._row % 4 - 1)
        if self._step != rewarded_step(self._episode):
            return 0.0
        reward: float = REWARD * self._settings.get("reward_scale", 1)
        return -reward if self._row in self._rewards else reward

    def _play(self, end: int) -> Row:
        self._row += 1
        negative = is_negative(self.number, self._row)
        negative ^= is_odd(self._row & self._row_mask) ^ self._odd_env ^ (self._row in self._observations)
        size = self._random.uniform(0.6, 1.0)
        level, steps_left = -size if negative else size, self._length - self._step
        if self._pair_sign and steps_left in (1, 2):
            level = _SIZE_OF_A_PAIR * self._pair_sign * (-1) ** steps_left
        self.latest = Row(self.number, self._row, self._episode, self._step + 1, end, level)
        return self.latest
