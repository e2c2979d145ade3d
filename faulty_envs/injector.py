"""Fire one env's faults, and journal each before it fires."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

from faulty_envs import journal
from faulty_envs.effects import Spoil
from faulty_envs.errors import EnvError
from faulty_envs.kinds import KINDS, FaultKind, Kind, Site
from faulty_envs.lives import OBSERVED, Counts, LifeLedger, ledger_of
from faulty_envs.poor_luck import PoorLuck
from faulty_envs.recipe import Blow, EnvPlace, Recipe
from faulty_envs.schedule import NEVER, Schedule, draw_seconds

Result = TypeVar("Result", bound="tuple[Any, ...]")

# How many steps may pass before an env looks whether the heal phase has begun.
_HEAL_POLL = 64


class Injector:
    """A step needs no attention while `counts.steps < due`. Call `init` as the env is made."""

    def __init__(self, recipe: Recipe, worker: int, sub_env: int, agent: int | None = None, heals: bool = True) -> None:
        self._recipe, self._worker, self._sub_env, self._agent = recipe, worker, sub_env, agent
        self._heals = heals  # a script has no heal phase to look out for
        self._key = sub_env, agent or 0
        self._seed = int.from_bytes(os.urandom(8), "big") if recipe.seed is None else recipe.seed
        self._observed = OBSERVED.get()
        self._life = (self._observed and ledger_of(worker)) or LifeLedger(worker)
        self._schedule: Schedule | None = None
        self._crashed = self._healed = self._closed = False
        self._owes_step = True
        self._episode_start = 0
        self._poor_luck = PoorLuck() if recipe.poor_luck else None
        self.counts: Counts = self._life.counts[self._key]
        self.due = 0
        #: Told of each fault after it is journalled, and before it fires.
        self.on_fault: Callable[[Kind], None] | None = None

    def init(self) -> Injector:
        self.counts.inits += 1
        schedule = Schedule(self._recipe, self._seed, self._place(), self.counts.inits)
        if not self._agent:  # the agents share one env, which starts once
            time.sleep(draw_seconds(self._recipe.init_delay, f"{schedule.stream}/delay"))
        for blow in [] if self._life.healing() else schedule.at("init", self.counts.inits):
            # A stall claims no life, as this env may be a throwaway; so it must not come again in the next process.
            if not KINDS[blow.kind].passes:
                self._life.claim()
            elif not self._life.first_to(f"entry-{blow.entry}"):
                continue
            self._fire([blow], "init", self.counts.inits)
        return self

    def _place(self) -> EnvPlace:
        return EnvPlace(self._worker, self._life.number, *self._key)

    def begin(self) -> Schedule:
        # The env may have been built in one process and sent to another.
        self._life = (self._observed and ledger_of(self._worker)) or self._life
        self._life.claim()
        counts = self.counts = self._life.counts[self._key]
        self._schedule = Schedule(self._recipe, self._seed, self._place(), counts.builds, counts.steps, counts.resets)
        counts.builds += 1
        return self._schedule

    def reset(self, reset: Callable[..., Result], **arguments: Any) -> Result:
        spoiled = self.enter_reset({})
        return self.leave_reset(reset(**arguments), spoiled)

    def enter_reset(self, notes: dict[str, str] | None) -> list[Spoil]:
        """The reset is journalled with `notes`, or with None not at all."""
        schedule = self._schedule or self.begin()
        counts = self.counts
        counts.resets += 1
        self._crashed = self._closed = False
        self._episode_start, self.due = counts.steps, 0
        if notes is not None:
            self._record("reset", position=counts.produced, **notes)
        faults = self._unless_healed(schedule.at("reset", counts.resets, counts.steps))
        return self._fire(faults, "reset", counts.resets)

    def count_a_quiet_reset(self) -> None:
        """In place of entering and leaving one, where no fault depends on resets."""
        self.counts.resets += 1
        self._episode_start = self.counts.steps

    def leave_reset(self, result: Result, spoiled: list[Spoil]) -> Result:
        self._plan_ahead()
        return spoiled_by(spoiled, result) if spoiled else result

    def step(self, step: Callable[[Any], Result], action: Any) -> Result:
        spoiled = self.enter_step()
        result = self._poor_luck.step(step, action) if self._poor_luck else step(action)
        return self.leave_step(result, spoiled, good=not spoiled)

    def enter_step(self) -> list[Spoil]:
        """Crash or stall if that is due, and say how the result is to be corrupted."""
        if self._crashed:
            who = f"worker {self._worker}, {self._which_env()}"
            raise EnvError(f"step() after a simulated crash on {who}; call reset() first")
        self.counts.steps += 1
        if self.counts.steps < self.due or self._schedule is None:
            return []
        return self._fire(self._unless_healed(self._schedule.at("step", self.counts.steps)), "step", self.counts.steps)

    def leave_step(self, result: Result, spoiled: list[Spoil], good: bool) -> Result:
        self.counts.produced += 1
        if self.counts.steps >= self.due and self._schedule is not None:
            if good and self._owes_step:
                self._owes_step = False
                self._record("stepped", healed=self._healed, printed=journal.printed())
            self._plan_ahead()
        return spoiled_by(spoiled, result) if spoiled else result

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
        if self._owes_step or self._poor_luck:
            self.due = steps + 1
        elif self._healed:
            self.due = NEVER
        else:
            next_look = steps + _HEAL_POLL if self._heals and self._life.in_run else NEVER
            self.due = min(self._schedule.next_step(steps), next_look)

    def _unless_healed(self, blows: list[Blow]) -> list[Blow]:
        if self._heals and not self._healed and self._life.healing():
            self._healed = self._owes_step = True
        return [] if self._healed else blows

    def _fire(self, blows: list[Blow], site: Site, call: int) -> list[Spoil]:
        """Returns what is yet to be done to the call's result."""
        for blow in blows:
            kind, self._owes_step = KINDS[blow.kind], True
            step = self.counts.steps - self._episode_start if self._schedule else 0
            headline = f"simulated crash on worker {self._worker}"
            message = f"{headline}, {self._which_env()} during {site} (episode step {step}; {site} {call} of this life)"
            self._record(
                "fault",
                at=site,
                n=call,
                position=self.counts.produced,
                produced=self._life.produced,
                printed=journal.printed(),
                message=message if kind.raises else "",
                headline=headline if kind.raises else "",
                **blow._asdict(),
            )
            if self.on_fault:
                self.on_fault(blow.kind)
            if kind.family == "crash":
                self._crashed, self.due = True, 0
            if kind.strike:
                kind.strike(message, blow.seconds or 0.0)
        return [spoil for blow in blows if (spoil := self._spoil_of(KINDS[blow.kind]))]

    def _spoil_of(self, kind: FaultKind) -> Spoil | None:
        stand_in = self._recipe.stand_in
        return kind.spoil_with(stand_in) if kind.spoil_with and stand_in is not None else kind.spoil

    def _which_env(self) -> str:
        agent = "" if self._agent is None else f", agent {self._agent}"
        return f"sub-env {self._sub_env}{agent}"

    def _record(self, event: str, **fields: object) -> None:
        self._life.record(event, sub_env=self._key[0], agent=self._key[1], **fields)


def spoiled_by(spoils: list[Spoil], result: Result) -> Result:
    for spoil in spoils:
        result = spoil(result)  # type: ignore[assignment]
    return result
