"""When the faults come: a pure function of the seed and of where the env stands."""

import math
from random import Random
from typing import NamedTuple

from faulty_envs.spec import FAMILY, FaultSpec, Kind, Site

NEVER = 2**62


class Place(NamedTuple):
    worker: int
    life: int
    sub_env: int
    agent: int


class Fault(NamedTuple):
    kind: Kind
    seconds: float | None = None
    entry: int | None = None  # its index in the plan


def draw_seconds(seconds: float | tuple[float, float], stream: str) -> float:
    return Random(stream).uniform(*seconds) if isinstance(seconds, tuple) else seconds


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

    def __init__(
        self, p_step: float, p_reset: float, after: int | tuple[int, int] | None, stream: str, steps: int, resets: int
    ) -> None:
        self._step = _Chance(p_step, f"{stream}/step", steps)
        self._reset = _Chance(p_reset, f"{stream}/reset", resets)
        self._after, self._random, self._in_episode = after, Random(f"{stream}/episode"), NEVER

    @property
    def next_step(self) -> int:
        return min(self._step.next, self._in_episode)

    def hits_reset(self, call: int, steps: int) -> bool:
        after = self._after
        if isinstance(after, tuple):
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

    def __init__(self, spec: FaultSpec, seed: int, place: Place, rebuild: int, steps: int = 0, resets: int = 0) -> None:
        self._spec = spec
        self.stream = "/".join(map(str, (seed, *place, rebuild)))
        self._random: dict[Kind, _RandomFaults] = {}
        if spec.stalls_at_random and place.worker in (spec.stall_on_worker_indices or [place.worker]):
            self._random["stall"] = _RandomFaults(
                spec.p_stall, spec.p_stall_reset, spec.stall_after_n_steps, f"{self.stream}/stall", steps, resets
            )
        if spec.crashes_at_random and place.worker in (spec.crash_on_worker_indices or [place.worker]):
            self._random[spec.crash_kind] = _RandomFaults(
                spec.p_crash, spec.p_crash_reset, spec.crash_after_n_steps, f"{self.stream}/crash", steps, resets
            )
        self._plan: dict[tuple[Site, int], list[Fault]] = {}
        for index, entry in enumerate(spec.plan):
            if entry.worker in (None, place.worker) and (entry.life, entry.sub_env, entry.agent) == place[1:]:
                self._plan.setdefault((entry.at, entry.n), []).append(Fault(entry.kind, entry.seconds, index))
        self._planned_steps = sorted((n for site, n in self._plan if site == "step" and n > steps), reverse=True)

    def next_step(self, calls: int) -> int:
        """The first step call after `calls` that has a fault."""
        while self._planned_steps and self._planned_steps[-1] <= calls:
            self._planned_steps.pop()
        return min([NEVER, *self._planned_steps[-1:], *(faults.next_step for faults in self._random.values())])

    def at(self, site: Site, call: int, steps: int = 0) -> list[Fault]:
        """The faults of this call, stalls first, since nothing follows a crash."""
        faults = self._plan.get((site, call), []) + [
            Fault(kind)
            for kind, random in self._random.items()
            if (site == "step" and random.hits_step(call)) or (site == "reset" and random.hits_reset(call, steps))
        ]
        faults.sort(key=lambda fault: (fault.kind != "stall", FAMILY[fault.kind] == "corrupt"))
        return [self._timed(fault, f"{site}/{call}") for fault in faults]

    def _timed(self, fault: Fault, call: str) -> Fault:
        if fault.kind != "stall" or fault.seconds is not None:
            return fault
        return fault._replace(seconds=draw_seconds(self._spec.stall_time_sec or 0.0, f"{self.stream}/{call}"))
