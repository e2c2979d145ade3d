"""Faults and the score for a script's reward functions. Together they are one worker, and a completion is an episode
of one step.
"""

from __future__ import annotations

import math
import os

from faulty_envs import journal
from faulty_envs.effects import Spoil
from faulty_envs.injector import spoiled_by
from faulty_envs.poor_luck import PoorLuck
from faulty_envs.probes.listeners.faults import finite
from faulty_envs.probes.listeners.faults.worker import Rules, Worker
from faulty_envs.probes.taps.rewards import calls
from faulty_envs.probes.taps.rewards.results import Reward


class _Completion:
    """While some functions have yet to score it."""

    def __init__(self, spoils: list[Spoil], scorers_left: int) -> None:
        self.spoils, self.scorers_left, self.total = spoils, scorers_left, 0.0


class RewardWatcher:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules._replace(recipe=rules.recipe.without_observations())
        self._workers: dict[int, Worker] = {}  # by process, since a pool may score in forks
        self._open: dict[int, _Completion] = {}  # by number
        self._poor_luck = PoorLuck() if rules.recipe.poor_luck else None

    def see(self, scoring: calls.Scoring) -> None:
        worker = self._workers.get(os.getpid()) or self._begin(scoring.scorers)
        for index, (number, checksum) in enumerate(zip(scoring.numbers, scoring.checksums())):
            if number not in self._open:
                self._open[number] = _Completion(self._enter(worker), len(scoring.scorers.weights))
            completion, reward = self._open[number], scoring.rewards[index]
            if self._poor_luck and reward is not None:
                reward = self._poor_luck.lowered(reward)
            completion.total += _share(reward, scoring)
            scoring.rewards[index] = spoiled_by(completion.spoils, (None, reward))[1]
            completion.scorers_left -= 1
            if completion.spoils:
                finite.note(worker.score.worker, None, scoring.rewards[index])
            if not completion.scorers_left:
                worker.score.step(self._open.pop(number).total, True, checksum)

    def _begin(self, scorers: calls.Scorers) -> Worker:
        journal.write("env_seen", name=scorers.name, interface="reward", agents=1)
        worker = self._workers[os.getpid()] = Worker(self._rules)
        worker.init()
        return worker

    def _enter(self, worker: Worker) -> list[Spoil]:
        """Any crash or stall comes here."""
        budget = self._rules.budget
        if budget.left <= 0:
            budget.run_out()
        worker.enter_reset()
        worker.injectors[0].leave_reset((None,), [])
        [spoils] = worker.enter_step()
        budget.left -= 1
        worker.injectors[0].leave_step((), [], good=not spoils)
        return spoils


def _share(reward: Reward, scoring: calls.Scoring) -> float:
    """A function that gives None or NaN has nothing to say of that completion, as TRL takes it."""
    return 0.0 if reward is None or math.isnan(reward) else reward * scoring.scorers.weights[scoring.scorer]
