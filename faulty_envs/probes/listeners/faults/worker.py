"""One env of a script as a worker: its number, its agents' faults and its score."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from faulty_envs import journal, score
from faulty_envs.effects import Spoil
from faulty_envs.injector import Injector
from faulty_envs.kinds import KINDS, Kind
from faulty_envs.probes import frames, is_top
from faulty_envs.probes.listeners.faults.numbers import WorkerNumber
from faulty_envs.recipe import Recipe


class StepBudget:
    """Ends the script from inside, on the very step. Where other processes or threads step, the supervisor does."""

    def __init__(self, steps: int) -> None:
        self.left = steps

    def run_out(self) -> None:
        if is_top() and threading.current_thread() is threading.main_thread():
            score.report_all()
            journal.write("stopped")
            raise SystemExit(0)


class Rules(NamedTuple):
    """What all the envs of a process share."""

    run: Path
    recipe: Recipe
    budget: StepBudget
    note_resets: bool  # with the line that asked for each


class Worker:
    """Live until its env is closed, collected, crashed or stuck: the env that replaces it is the same worker."""

    def __init__(self, rules: Rules, agents: int | None = None) -> None:
        self._rules, self._agents, self._pid = rules, agents, os.getpid()
        self.number = WorkerNumber(rules.run)
        self.score = score.Score(self.number.value, agents or 1)
        self.injectors = self._new_injectors()
        #: It has yet to begin, or something has happened to it: call `go_on` before a step.
        self.unsettled = True
        self._begun = self._broken = False
        #: Told of each fault after it is journalled, and before it fires.
        self.on_fault: Callable[[Kind], None] | None = None

    def __del__(self) -> None:
        if hasattr(self, "score"):
            self.score.report()

    def init(self) -> None:
        for injector in self.injectors:
            injector.init()

    def enter_reset(self) -> list[list[Spoil]]:
        """How each agent's observation is to be spoiled."""
        if self._broken:
            self.score.forget()
        self.score.begin()
        self._broken, self._begun = False, True
        self.go_on()
        notes = {"line": frames.users_line()} if self._rules.note_resets else None
        return [injector.enter_reset(notes) for injector in self.injectors]

    def enter_step(self) -> list[list[Spoil]]:
        if self.unsettled:
            self.go_on()
        return [injector.enter_step() for injector in self.injectors]

    def break_down(self) -> None:
        self.unsettled = self._broken = True
        self.number.release()

    def go_on(self) -> None:
        if self._broken:  # its steps keep failing until a reset
            return
        self.unsettled = False
        self.number.keep()
        if not self.number.held:
            before, self.number = self.number.value, WorkerNumber(self._rules.run, self.number.value)
            if self.number.value != before:
                self.score.worker, self.injectors, self._begun = self.number.value, self._new_injectors(), False
        if not self._begun:  # it was reset before it was copied, or sent to this process
            self._begun = True
            for injector in self.injectors:
                injector.begin()

    def close(self, close: Callable[[], Any]) -> Any:
        self.score.report()
        journal.write("close_began", worker=self.number.value, pid=self._pid)
        how = "interrupted"
        try:
            result = self._close_with_faults(close)
            how = "returned"
        except Exception:
            how = "raised"
            raise
        finally:
            journal.write("close_ended", worker=self.number.value, pid=self._pid, how=how)
            self.number.release()
            self.unsettled = True
        return result

    def _close_with_faults(self, close: Callable[[], Any]) -> Any:
        try:
            for injector in self.injectors:
                injector.close()
        finally:
            result = close()
        return result

    def _new_injectors(self) -> list[Injector]:
        agents = [None] if self._agents is None else range(self._agents)
        injectors = [Injector(self._rules.recipe, self.number.value, 0, agent, heals=False) for agent in agents]
        this = weakref.proxy(self)  # with a cycle, a dropped env would keep its number until the next collection
        for injector in injectors:
            injector.on_fault = lambda kind: this._on_fault(kind)
        return injectors

    def _on_fault(self, name: Kind) -> None:
        kind = KINDS[name]
        score.report_all()
        if kind.spoil:
            self.unsettled = True
            self.number.offer()
        elif not kind.passes:
            self.break_down()
        if self.on_fault:
            self.on_fault(name)
