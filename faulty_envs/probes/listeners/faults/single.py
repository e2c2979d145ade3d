"""Faults and the score for a Gymnasium env."""

from __future__ import annotations

import functools
from collections.abc import Callable
from math import isfinite
from numbers import Integral
from typing import Any

from faulty_envs.poor_luck import PoorLuck
from faulty_envs.probes.listeners.faults import finite
from faulty_envs.probes.listeners.faults.worker import Rules, Worker
from faulty_envs.probes.taps.envs.interfaces import Interface, Request
from faulty_envs.score import REPORT_EVERY, as_number


class Watcher:
    """It must hold no reference to its env, or that would never be collected."""

    workers: list[Worker]

    def __init__(self, rules: Rules, env: Any, interface: Interface) -> None:
        self._budget, self._interface = rules.budget, interface
        self._poor_luck = PoorLuck() if rules.recipe.poor_luck else None
        self._minds_resets = rules.recipe.hits_resets or rules.note_resets

    def close(self, close: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        call = functools.partial(close, *arguments, **keywords)
        for worker in reversed(self.workers):
            call = functools.partial(worker.close, call)
        return call()


class SingleWatcher(Watcher):
    def __init__(self, rules: Rules, env: Any, interface: Interface) -> None:
        super().__init__(rules, env, interface)
        self._worker = Worker(rules)
        self.workers = [self._worker]
        # `step` keeps these for `quiet_step`, in which each further object costs a miss of the processor's cache.
        self._counts, self._score = self._worker.injectors[0].counts, self._worker.score
        self._quiet_until = 0  # the count of steps at which a fault is due, or the score is
        self._plain_types: tuple[type | None, type | None] = (None, None)  # of a short array and a whole number

    def reset(self, reset: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        worker = self._worker
        if self._quiet_until and not (self._minds_resets or self._score.length):
            worker.injectors[0].count_a_quiet_reset()
            result = reset(*arguments, **keywords)
            finite.note(self._score.worker, self._interface.read_reset(result))
            return result
        self._quiet_until = 0
        [spoiled] = worker.enter_reset()
        result = reset(*arguments, **keywords)
        [observation] = worker.injectors[0].leave_reset((self._interface.read_reset(result),), spoiled)
        finite.note(worker.score.worker, observation)
        return self._interface.write_reset(result, observation) if spoiled else result

    def close(self, close: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        self._quiet_until = 0
        return super().close(close, *arguments, **keywords)

    def quiet_step(self, step: Callable[[Any, Any], Any], env: Any, action: Any) -> Any:
        """Most steps have nothing due, and must cost next to nothing. None if this is not one of them."""
        counts, score, budget = self._counts, self._score, self._budget
        if counts.steps >= self._quiet_until or budget.left <= 0:
            return None
        counts.steps += 1
        try:
            result = step(env, action)
        except Exception:
            finite.note(score.worker, None, action=action, taken=False)
            raise
        counts.produced += 1
        observation, reward = result[0], result[1]
        if type(reward) is float and len(result) == 5 and not (result[2] or result[3]):  # `_count`, without its calls
            budget.left -= 1
            score.returns[0] += reward
            score.length += 1
            score.unreported += 1
        else:
            self._count(result)
        is_plain = (type(observation), type(action)) == self._plain_types and observation.ndim == 1
        if not (is_plain and score.length and isfinite(sum(observation.tolist(), score.returns[0]))):
            finite.note(score.worker, observation, reward, action)
        return result

    def step(self, step: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        worker = self._worker
        if self._budget.left <= 0:
            self._budget.run_out()
        self._quiet_until = 0
        [spoiled] = worker.enter_step()
        action = self._interface.actions(Request(arguments, keywords))
        if self._poor_luck:
            step = functools.partial(self._poor_luck.step, step)
        try:
            result = step(*arguments, **keywords)
        except Exception:
            finite.note(worker.score.worker, None, action=action, taken=False)
            raise
        self._count(result)
        result = worker.injectors[0].leave_step(result, spoiled, not spoiled)
        finite.note(worker.score.worker, result[0], result[1], action)
        self._plan_quiet_steps(result[0], action)
        return result

    def _plan_quiet_steps(self, observation: Any, action: Any) -> None:
        injector = self._worker.injectors[0]
        self._counts = injector.counts
        if not self._worker.unsettled:
            self._quiet_until = min(injector.due, injector.counts.steps + REPORT_EVERY - self._score.unreported) - 1
        is_plain = finite.is_a_short_array(observation) and isinstance(action, Integral)
        self._plain_types = (type(observation), type(action)) if is_plain else (None, None)

    def _count(self, result: Any) -> None:
        self._budget.left -= 1
        reward = result[1]
        done = result[2] or (len(result) == 5 and result[3])  # an env of the script's own may give four values
        self._worker.score.step(reward if type(reward) is float else as_number(reward), done, result[0])
