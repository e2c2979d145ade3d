"""Fire one env's faults, and journal each before it fires."""

import os
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from faulty_envs.convert import convert
from faulty_envs.effects import corrupt, strike
from faulty_envs.errors import ConfigError, EnvError
from faulty_envs.lives import OBSERVED, Counts, Life, life_of
from faulty_envs.schedule import NEVER, Fault, Place, Schedule, draw_seconds
from faulty_envs.spec import FAMILY, FaultSpec, Kind, Site

Config = Mapping[str, Any] | FaultSpec | None
Result = TypeVar("Result", bound=tuple[Any, ...])

# How many steps may pass before an env looks whether the heal phase has begun.
_HEAL_POLL = 64


def read_spec(config: Config) -> FaultSpec:
    spec = convert({} if config is None else config, FaultSpec)
    for index, fault in enumerate(spec.plan):
        if fault.at == "idle" and not isinstance(config, FaultSpec):
            raise ConfigError(f"plan[{index}].at", "an idle fault comes from outside the env, so it needs a scenario")
    return spec


def indices(config: Config, worker: int | None = None, sub_env: int | None = None) -> tuple[int, int]:
    """The worker and sub-env as given, or else as RLlib's config carries them."""
    return (
        getattr(config, "worker_index", 0) if worker is None else worker,
        getattr(config, "vector_index", 0) if sub_env is None else sub_env,
    )


class Injector:
    """A step needs no attention while `counts.steps < due`."""

    def __init__(self, spec: FaultSpec, worker: int, sub_env: int, agent: int | None = None) -> None:
        self._spec, self._worker, self._sub_env, self._agent = spec, worker, sub_env, agent
        self._key = sub_env, agent or 0
        self._seed = int.from_bytes(os.urandom(8), "big") if spec.seed is None else spec.seed
        self._observed = OBSERVED.get()
        self._life = (self._observed and life_of(worker)) or Life(worker)
        self._schedule: Schedule | None = None
        self._crashed = self._healed = self._closed = False
        self._owes_step = True
        self._episode_start = 0
        self.counts: Counts = self._life.counts[self._key]
        self.due = 0
        self._init()

    def _init(self) -> None:
        self.counts.inits += 1
        schedule = Schedule(self._spec, self._seed, self._place(), self.counts.inits)
        if delay := draw_seconds(self._spec.init_delay, f"{schedule.stream}/delay"):
            time.sleep(delay)
        for fault in [] if self._life.healing() else schedule.at("init", self.counts.inits):
            # A stall claims no life, as this env may be a throwaway; so it must not come again in the next process.
            if fault.kind != "stall":
                self._life.claim()
            elif not self._life.first_to(f"entry-{fault.entry}"):
                continue
            self._fire([fault], "init", self.counts.inits)

    def _place(self) -> Place:
        return Place(self._worker, self._life.number, *self._key)

    def _begin(self) -> Schedule:
        # The env may have been built in one process and sent to another.
        self._life = (self._observed and life_of(self._worker)) or self._life
        self._life.claim()
        counts = self.counts = self._life.counts[self._key]
        self._schedule = Schedule(self._spec, self._seed, self._place(), counts.builds, counts.steps, counts.resets)
        counts.builds += 1
        return self._schedule

    def reset(self, reset: Callable[..., Result], **arguments: Any) -> Result:
        spoiled = self.enter_reset()
        return self.leave_reset(reset(**arguments), spoiled)

    def enter_reset(self) -> list[Kind]:
        schedule = self._schedule or self._begin()
        counts = self.counts
        counts.resets += 1
        self._crashed = self._closed = False
        self._episode_start, self.due = counts.steps, 0
        self._record("reset", position=counts.produced)
        faults = self._unless_healed(schedule.at("reset", counts.resets, counts.steps))
        return self._fire(faults, "reset", counts.resets)

    def leave_reset(self, result: Result, spoiled: list[Kind]) -> Result:
        self._plan_ahead()
        return _spoiled(result, spoiled)

    def step(self, step: Callable[[Any], Result], action: Any) -> Result:
        spoiled = self.enter_step()
        return self.leave_step(step(action), spoiled, good=not spoiled)

    def enter_step(self) -> list[Kind]:
        """Crash or stall if that is due, and say how the result is to be corrupted."""
        if self._crashed:
            raise EnvError(f"step() after a simulated crash on {self._who()}; call reset() first")
        self.counts.steps += 1
        if self.counts.steps < self.due or self._schedule is None:
            return []
        return self._fire(self._unless_healed(self._schedule.at("step", self.counts.steps)), "step", self.counts.steps)

    def leave_step(self, result: Result, spoiled: list[Kind], good: bool) -> Result:
        self.counts.produced += 1
        if self.counts.steps >= self.due and self._schedule is not None:
            if good and self._owes_step:
                self._owes_step = False
                self._record("stepped", healed=self._healed)
            self._plan_ahead()
        return _spoiled(result, spoiled)

    def close(self) -> None:
        if self._schedule is None or self._closed:
            return
        self._closed = True
        self.counts.closes += 1
        self._record("env_closed", produced=self._life.produced)
        self._fire(self._schedule.at("close", self.counts.closes), "close", self.counts.closes)

    def _plan_ahead(self) -> None:
        assert self._schedule is not None
        steps = self.counts.steps
        if self._owes_step:
            self.due = steps + 1
        elif self._healed:
            self.due = NEVER
        else:
            self.due = min(self._schedule.next_step(steps), steps + _HEAL_POLL if self._life.in_run else NEVER)

    def _unless_healed(self, faults: list[Fault]) -> list[Fault]:
        if not self._healed and self._life.healing():
            self._healed = self._owes_step = True
        return [] if self._healed else faults

    def _fire(self, faults: list[Fault], site: Site, call: int) -> list[Kind]:
        for fault in faults:
            self._owes_step = True
            self._record(
                "fault", at=site, n=call, position=self.counts.produced, produced=self._life.produced, **fault._asdict()
            )
            if FAMILY[fault.kind] == "crash":
                self._crashed, self.due = True, 0
            if FAMILY[fault.kind] != "corrupt":
                step = self.counts.steps - self._episode_start if self._schedule else 0
                strike(fault, f"on {self._who()} during {site} (episode step {step}; {site} {call} of this life)")
        return [fault.kind for fault in faults if FAMILY[fault.kind] == "corrupt"]

    def _who(self) -> str:
        agent = "" if self._agent is None else f", agent {self._agent}"
        return f"worker {self._worker}, sub-env {self._sub_env}{agent}"

    def _record(self, event: str, **fields: object) -> None:
        self._life.record(event, sub_env=self._key[0], agent=self._key[1], **fields)


def _spoiled(result: Result, kinds: list[Kind]) -> Result:
    for kind in kinds:
        result = corrupt(kind, result)  # type: ignore[assignment]
    return result
