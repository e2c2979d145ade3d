"""Faults for PettingZoo parallel envs."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import gymnasium
from msgspec import Struct
from pettingzoo import ParallelEnv
from pettingzoo.utils.wrappers import BaseParallelWrapper

from faulty_envs.cartpole import crashing_spec
from faulty_envs.convert import convert
from faulty_envs.errors import ConfigError
from faulty_envs.injector import Injector
from faulty_envs.poor_luck import PoorLuck
from faulty_envs.spec import FaultSpec, Positive, indices, recipe_of

ByAgent = dict[Any, Any]


class IndependentAgents(ParallelEnv):  # type: ignore[misc]
    """Agent `agent_i` plays `envs[i]`. The episode lasts until the last one is done."""

    metadata = {"name": "independent_agents", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(self, envs: Sequence[gymnasium.Env[Any, Any]]) -> None:
        self.possible_agents = [f"agent_{index}" for index in range(len(envs))]
        self.agents: list[str] = []
        self._envs = dict(zip(self.possible_agents, envs, strict=True))
        self.observation_spaces = {agent: env.observation_space for agent, env in self._envs.items()}
        self.action_spaces = {agent: env.action_space for agent, env in self._envs.items()}

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        self.agents = list(self.possible_agents)
        observations, infos = {}, {}
        for index, (agent, env) in enumerate(self._envs.items()):
            observations[agent], infos[agent] = env.reset(seed=None if seed is None else seed + index, options=options)
        return observations, infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        columns: tuple[ByAgent, ...] = ({}, {}, {}, {}, {})
        for agent in self.agents:
            for column, value in zip(columns, self._envs[agent].step(actions[agent]), strict=True):
                column[agent] = value
        self.agents = [agent for agent in self.agents if not (columns[2][agent] or columns[3][agent])]
        return columns

    def render(self) -> None:
        """Nothing is drawn."""

    def close(self) -> None:
        with ExitStack() as stack:
            for env in self._envs.values():
                stack.callback(env.close)


class FaultyAgents(BaseParallelWrapper):  # type: ignore[misc]
    """Each agent of `env` has faults of its own. They come before any agent moves, so all move or none."""

    def __init__(self, env: ParallelEnv, spec: FaultSpec, worker: int, sub_env: int) -> None:
        super().__init__(env)
        recipe = recipe_of(spec)
        self._poor_luck = PoorLuck() if recipe.poor_luck else None
        self._injectors = {
            agent: Injector(recipe, worker, sub_env, index).init() for index, agent in enumerate(env.possible_agents)
        }

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        spoiled = {agent: injector.enter_reset({}) for agent, injector in self._injectors.items()}
        observations, infos = self.env.reset(seed=seed, options=options)
        observations = dict(observations)
        for agent in observations.keys() & spoiled.keys():
            [observations[agent]] = self._injectors[agent].leave_reset((observations[agent],), spoiled[agent])
        return observations, infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        spoiled = {agent: self._injectors[agent].enter_step() for agent in self.env.agents}
        good = not any(spoiled.values())
        luck = self._poor_luck
        observations, rewards, *rest = luck.step(self.env.step, actions) if luck else self.env.step(actions)
        observations, rewards = dict(observations), dict(rewards)
        for agent, spoils in spoiled.items():
            result = observations[agent], rewards[agent]
            observations[agent], rewards[agent] = self._injectors[agent].leave_step(result, spoils, good)
        return observations, rewards, *rest

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self.env.close)
            for injector in reversed(self._injectors.values()):
                stack.callback(injector.close)


class _Agents(Struct):
    num_agents: Positive = 1


class MultiAgentCartPoleCrashing(FaultyAgents):
    """`num_agents` crashing CartPoles. The other keys of `config` are those of `CartPoleCrashing`."""

    metadata = {"name": "multi_agent_cartpole_crashing", "render_modes": []}  # noqa: RUF012

    def __init__(self, config: Mapping[str, Any] | None = None, **keys: Any) -> None:
        faults = {**(config or {}), **keys}
        count = convert({"num_agents": faults.pop("num_agents", None)}, _Agents).num_agents
        spec = crashing_spec(faults)
        for index, fault in enumerate(spec.plan):
            if fault.agent >= count:
                raise ConfigError(f"plan[{index}].agent", f"agents count from 0 to {count - 1}, not {fault.agent}")
        poles = [gymnasium.make("CartPole-v1", disable_env_checker=True) for _ in range(count)]
        super().__init__(IndependentAgents(poles), spec, *indices(config))
