"""When the faults come: a pure function of the seed and of where the env stands."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from random import Random

from faulty_envs.kinds import KINDS, Site
from faulty_envs.recipe import Blow, Chances, EnvPlace, Recipe

NEVER = 2**62


def draw_seconds(seconds: float | Sequence[float], stream: str) -> float:
    return seconds if isinstance(seconds, (int, float)) else Random(stream).uniform(*seconds)


class _Chance:
    """Draws the distance to the next hit once, so that the calls in between cost nothing."""

    def __init__(self, p: float, stream: str, calls_so_far: int) -> None:
        self._p, self._random, self.next = p, Random(stream), NEVER
        if p:
            self.next = calls_so_far + self._distance()

    def _distance(self) -> int:
        if self._p == 1:
            return 1
        return 1 + int(min(math.log1p(-self._random.random()) / math.log1p(-self._p), NEVER))

    def hits(self, call: int) -> bool:
        if call < self.next:
            return False
        self.next = call + self._distance()
        return True


class _RandomFaults:
    """The crashes, or the stalls, that no plan names. Each draws from streams of its own."""

    def __init__(self, chances: Chances, stream: str, steps: int, resets: int) -> None:
        self._step = _Chance(chances.in_step, f"{stream}/step", steps)
        self._reset = _Chance(chances.in_reset, f"{stream}/reset", resets)
        self._after, self._random, self._in_episode = chances.after_steps, Random(f"{stream}/episode"), NEVER

    @property
    def next_step(self) -> int:
        return min(self._step.next, self._in_episode)

    def hits_reset(self, call: int, steps: int) -> bool:
        after = self._after
        if isinstance(after, (tuple, list)):
            after = after[0] + int(self._random.random() * (after[1] - after[0]))
        self._in_episode = steps + after if after else NEVER
        return self._reset.hits(call) or after == 0

    def hits_step(self, call: int) -> bool:
        due = call >= self._in_episode
        if due:
            self._in_episode = NEVER
        return self._step.hits(call) or due


class Schedule:
    """One env's faults. `steps` and `resets` are the calls that its predecessors in this life have had."""

    def __init__(
        self, recipe: Recipe, seed: int, place: EnvPlace, rebuild: int, steps: int = 0, resets: int = 0
    ) -> None:
        self.stream = "/".join(map(str, (seed, *place, rebuild)))
        self._stall_seconds, self._planned = recipe.stall_seconds, recipe.planned(place)
        self._random = {
            chances.kind: _RandomFaults(chances, f"{self.stream}/{chances.family}", steps, resets)
            for chances in recipe.chances
            if chances.workers is None or place.worker in chances.workers
        }

    def next_step(self, calls: int) -> int:
        """The first step call after `calls` that has a fault."""
        index = bisect_right(self._planned.steps, calls)
        planned = self._planned.steps[index : index + 1]
        return min([NEVER, *planned, *(faults.next_step for faults in self._random.values())])

    def at(self, site: Site, call: int, steps: int = 0) -> list[Blow]:
        """The faults of this call, stalls first, since nothing follows a crash."""
        blows = self._planned.by_call.get((site, call), []) + [
            Blow(kind)
            for kind, random in self._random.items()
            if (site == "step" and random.hits_step(call)) or (site == "reset" and random.hits_reset(call, steps))
        ]
        if not blows:
            return blows
        blows.sort(key=lambda blow: (not KINDS[blow.kind].passes, KINDS[blow.kind].family == "corrupt"))
        return [self._timed(blow, f"{site}/{call}") for blow in blows]

    def _timed(self, blow: Blow, call: str) -> Blow:
        if not KINDS[blow.kind].passes or blow.seconds is not None:
            return blow
        return blow._replace(seconds=draw_seconds(self._stall_seconds, f"{self.stream}/{call}"))
