"""Faults and the score for PettingZoo's envs. One env is one worker, and each agent has faults of its own."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from faulty_envs.effects import Spoil
from faulty_envs.injector import spoiled_by
from faulty_envs.probes.listeners.faults import finite
from faulty_envs.probes.listeners.faults.single import Watcher
from faulty_envs.probes.listeners.faults.worker import Rules, Worker
from faulty_envs.probes.taps.envs.interfaces import Interface
from faulty_envs.score import as_number


class _AgentsWatcher(Watcher):
    def __init__(self, rules: Rules, env: Any, interface: Interface) -> None:
        super().__init__(rules, env, interface)
        agents = getattr(env, "possible_agents", None) or getattr(env, "agents", ())
        self._index = {agent: index for index, agent in enumerate(agents)}
        self._worker = Worker(rules, max(len(self._index), 1))
        self.workers = [self._worker]

    def _before_step(self) -> None:
        if self._budget.left <= 0:
            self._budget.run_out()
        if self._worker.unsettled:
            self._worker.go_on()

    def _score(self, rewards: Any, done: bool, observations: Any = None) -> None:
        self._budget.left -= 1
        score = self._worker.score
        for agent, reward in rewards.items():
            if agent in self._index:
                score.returns[self._index[agent]] += as_number(reward)
        score.step(0.0, done, observations)


class ParallelWatcher(_AgentsWatcher):
    def reset(self, reset: Any, *arguments: Any, **keywords: Any) -> Any:
        spoiled = self._worker.enter_reset()
        observations, infos = reset(*arguments, **keywords)
        changed = {}
        for agent, index in self._index.items():
            spoils = spoiled[index] if agent in observations else []
            [observation] = self._worker.injectors[index].leave_reset((observations.get(agent),), spoils)
            if spoils:
                changed[agent] = observation
        return {**observations, **changed} if changed else observations, infos

    def step(self, step: Any, actions: Any) -> Any:
        self._before_step()
        injectors = {agent: self._worker.injectors[self._index[agent]] for agent in actions if agent in self._index}
        spoiled = {agent: injector.enter_step() for agent, injector in injectors.items()}
        result = self._poor_luck.step(step, actions) if self._poor_luck else step(actions)
        observations, rewards, terminations, truncations, infos = result
        done = all(ended or truncations.get(agent) for agent, ended in terminations.items())
        self._score(rewards, done, observations)
        good = not any(spoiled.values())
        for agent, spoils in spoiled.items():
            own = injectors[agent].leave_step((observations.get(agent), rewards.get(agent)), spoils, good)
            if spoils:
                observations, rewards = {**observations, agent: own[0]}, {**rewards, agent: own[1]}
        finite.note(self._worker.score.worker, observations, rewards, actions)
        return observations, rewards, terminations, truncations, infos


class TurnWatcher(_AgentsWatcher):
    """`step` returns nothing here. A corrupt value waits until its agent next looks."""

    def __init__(self, rules: Rules, env: Any, interface: Interface) -> None:
        super().__init__(rules, env, interface)
        self._env = weakref.ref(env)
        self._waiting: dict[Any, list[Spoil]] = {}

    def reset(self, reset: Any, *arguments: Any, **keywords: Any) -> Any:
        spoiled = self._worker.enter_reset()
        result = reset(*arguments, **keywords)
        for agent, index in self._index.items():
            self._worker.injectors[index].leave_reset((), [])
            self._waiting[agent] = spoiled[index]
        return result

    def step(self, step: Any, action: Any) -> Any:
        env: Any = self._env()
        agent = env.agent_selection
        if agent not in self._index or env.terminations.get(agent) or env.truncations.get(agent):
            return step(action)  # an agent that is done only leaves
        self._before_step()
        injector = self._worker.injectors[self._index[agent]]
        spoiled = injector.enter_step()
        result = step(action)
        if self._poor_luck:  # the rewards alone: to repeat a move may be against the rules
            _replace_rewards(env, self._poor_luck.lowered(env.rewards))
        self._score(env.rewards, all(env.terminations[each] or env.truncations[each] for each in env.agents))
        injector.leave_step((), [], not spoiled)
        if spoiled:
            self._waiting[agent] = spoiled
            for rewards in (env.rewards, getattr(env, "_cumulative_rewards", {})):
                if agent in rewards:
                    rewards[agent] = spoiled_by(spoiled, (0.0, rewards[agent]))[1]
        finite.note(self._worker.score.worker, None, env.rewards, action)
        return result

    def observe(self, observe: Callable[[Any], Any], agent: Any) -> Any:
        observation = spoiled_by(self._waiting.pop(agent, []), (observe(agent), 0.0))[0]
        finite.note(self._worker.score.worker, observation)
        return observation


def _replace_rewards(env: Any, rewards: dict[Any, Any]) -> None:
    totals = getattr(env, "_cumulative_rewards", {})
    for agent, reward in rewards.items():
        if agent in totals:
            totals[agent] += reward - env.rewards[agent]
        env.rewards[agent] = reward
