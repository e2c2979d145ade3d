"""Faults and the score for a Gymnasium env."""

from __future__ import annotations

import functools
from collections.abc import Callable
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

    def reset(self, reset: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        worker = self._worker
        [spoiled] = worker.enter_reset()
        result = reset(*arguments, **keywords)
        [observation] = worker.injectors[0].leave_reset((self._interface.read_reset(result),), spoiled)
        finite.note(worker.score.worker, observation)
        return self._interface.write_reset(result, observation) if spoiled else result

    def quiet_step(self, step: Callable[[Any, Any], Any], env: Any, action: Any) -> Any:
        """Most steps have nothing due, and must cost next to nothing. None if this is not one of them."""
        worker, budget = self._worker, self._budget
        injector = worker.injectors[0]
        counts = injector.counts
        if counts.steps + 1 >= injector.due or worker.unsettled or budget.left <= 0:
            return None
        counts.steps += 1
        try:
            result = step(env, action)
        except Exception:
            finite.note(worker.score.worker, None, action=action, taken=False)
            raise
        counts.produced += 1
        score, reward = worker.score, result[1]
        goes_on = len(result) == 5 and not (result[2] or result[3])
        if not goes_on or type(reward) is not float or score.unreported + 1 >= REPORT_EVERY:
            self._count(result)
        else:  # what that would do, without its two calls
            budget.left -= 1
            score.returns[0] += reward
            score.length += 1
            score.unreported += 1
        finite.note(score.worker, result[0], reward, action)
        return result

    def step(self, step: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        worker = self._worker
        if self._budget.left <= 0:
            self._budget.run_out()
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
        return result

    def _count(self, result: Any) -> None:
        self._budget.left -= 1
        reward = result[1]
        done = result[2] or (len(result) == 5 and result[3])  # an env of the script's own may give four values
        self._worker.score.step(reward if type(reward) is float else as_number(reward), done, result[0])
