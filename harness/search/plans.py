"""Random fault plans that aim at the hard moments."""

from collections.abc import Collection
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any

from faulty_envs.convert import convert
from faulty_envs.kinds import KINDS, PAIRS, Kind, Site
from faulty_envs.spec import Positive

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Plan = list[dict[str, Any]]

#: The steps that each worker is taken to give in an iteration. Faults crowd around it, where a fragment ends.
FRAGMENT = 256
_IN_AN_ENV = tuple(dict.fromkeys(name for name, _ in PAIRS))


def fault_plans(workers: int = 3, *, kinds: Collection[str] | None = None) -> "SearchStrategy[Plan]":
    """A Hypothesis strategy for `faults.plan`, of faults inside the envs, which every target can take.

    Each entry can fire on a stack that replaces a worker after every fault but a stall.
    """
    from hypothesis import strategies

    chosen = _IN_AN_ENV if kinds is None else convert(kinds, tuple[Kind, ...], "kinds")
    if not chosen:
        raise ValueError("kinds: is empty; leave it out for all")
    space = PlanSpace(convert(workers, Positive, "workers"), kinds=chosen, without=frozenset({"at"}))
    return strategies.randoms(use_true_random=False).map(space.draw)


@dataclass(frozen=True)
class PlanSpace:
    workers: int
    envs_per_worker: int = 1
    num_agents: int = 1
    kinds: tuple[Kind, ...] = _IN_AN_ENV
    without: frozenset[str] = frozenset()  # keys of an idle fault that the target refuses: at, worker, during
    rebuilds_envs: bool = False  # an exception costs only the env
    survives: bool = True  # if not, nothing after the first blow can fire

    def draw(self, random: Random) -> Plan:
        drawing = _Drawing(self, random)
        inside = [drawing.one_worker, drawing.all_at_once, drawing.during_restart]
        outside = [drawing.from_outside] if "at" not in self.without and drawing.kinds("idle") else []
        at_the_end = [drawing.at_shutdown] if drawing.kinds("close") else []
        if not self.survives:
            random.choice([*inside[:2], *outside, *at_the_end])()
            return drawing.plan
        # In this order, so that no fault ends a life that another still waits for.
        moments = [*inside, *outside, *outside, *at_the_end]
        for index in sorted(random.randrange(len(moments)) for _ in range(random.randint(1, 4))):
            moments[index]()
        return drawing.plan


class _Drawing:
    def __init__(self, space: PlanSpace, random: Random) -> None:
        self._space, self._random = space, random
        self.plan: Plan = []
        self._lives = dict.fromkeys(range(1, space.workers + 1), 1)
        self._steps = dict.fromkeys(self._lives, 0)  # that the faults so far need
        self._taken: set[int] = set()  # workers whose present life has a fault, and survives it
        self._iteration, self._closed = 0, False

    def kinds(self, site: Site) -> list[Kind]:
        return [kind for kind in self._space.kinds if site in KINDS[kind].sites]

    def one_worker(self) -> None:
        self._add([self._worker()], self._random.choice(["step", "step", "reset", "init"]))

    def all_at_once(self) -> None:
        self._add(list(self._lives), self._random.choice(["step", "reset"]))

    def during_restart(self) -> None:
        worker = self._worker()
        self._add([worker], "step")
        for _ in range(self._random.randint(1, 3)):
            self._add([worker], self._random.choice(["init", "reset", "step"]), first_call=True)

    def from_outside(self) -> None:
        random, without = self._random, self._space.without
        self._iteration = max(self._iteration, max(self._steps.values()) // FRAGMENT + 1) + random.randint(1, 2)
        worker = random.choice([self._worker(), None, *([] if "worker" in without else [0])])
        during = random.choice([None, *([] if "during" in without else ["sync", "save"])])
        if during == "sync" and worker is None:
            worker = self._worker()
        entry = {"kind": random.choice(self.kinds("idle")), "at": "idle", "worker": worker, "n": self._iteration}
        self.plan.append({key: value for key, value in (entry | {"during": during}).items() if value is not None})
        self._iteration += 1
        for hit in [worker] if worker else self._lives:
            self._lives[hit] += 1

    def at_shutdown(self) -> None:
        if not self._closed:
            self._closed = True
            self._add(self._random.choice([[self._worker()], list(self._lives)]), "close")

    def _worker(self) -> int:
        return self._random.randint(1, self._space.workers)

    def _add(self, workers: list[int], site: Site, first_call: bool = False) -> None:
        random, space = self._random, self._space
        if not self.kinds(site) or (site != "close" and self._taken & set(workers)):
            site, first_call = "step", False
        kind, n = random.choice(self.kinds(site)), 1
        if site == "step" and not first_call:
            n = random.choice([1, 2, random.randint(3, 100), FRAGMENT // space.envs_per_worker + random.randint(-1, 1)])
        elif site == "reset" and not first_call:
            n = random.randint(1, 2)
        place = {"sub_env": random.randrange(space.envs_per_worker), "agent": random.randrange(space.num_agents)}
        extra = {key: value for key, value in place.items() if value} | ({"seconds": 0.2} if KINDS[kind].passes else {})
        for worker in workers:
            own = max(n, 1) + (self._steps[worker] if site == "step" and worker in self._taken else 0)
            self.plan.append(
                {"kind": kind, "at": site, "worker": worker, "life": self._lives[worker], "n": own, **extra}
            )
            self._steps[worker] += (own if site == "step" else 30 * own) * space.envs_per_worker
            if KINDS[kind].ends_life or not (KINDS[kind].passes or space.rebuilds_envs):
                self._lives[worker] += 1
                self._taken.discard(worker)
            else:
                self._taken.add(worker)
