"""Several independent copies of an env as one PettingZoo parallel env."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import gymnasium
from msgspec import Struct
from pettingzoo import ParallelEnv

from faulty_envs.cartpole import crashing_spec
from faulty_envs.convert import convert
from faulty_envs.errors import ConfigError
from faulty_envs.injector import Injector, indices
from faulty_envs.spec import FaultSpec, Positive

ByAgent = dict[str, Any]


class IndependentAgents(ParallelEnv):  # type: ignore[misc]
    """Agent `agent_i` plays `envs[i]`, with faults of its own. The episode lasts until the last one is done."""

    metadata = {"name": "independent_agents", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(self, envs: Sequence[gymnasium.Env[Any, Any]], spec: FaultSpec, worker: int, sub_env: int) -> None:
        self.possible_agents = [f"agent_{index}" for index in range(len(envs))]
        self.agents: list[str] = []
        self._envs = dict(zip(self.possible_agents, envs, strict=True))
        self._injectors = {agent: Injector(spec, worker, sub_env, i) for i, agent in enumerate(self.possible_agents)}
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
            own_seed = None if seed is None else seed + index
            observations[agent], infos[agent] = self._injectors[agent].reset(env.reset, seed=own_seed, options=options)
        return observations, infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        # Every fault comes before any agent moves, so that a step happens for all of them or for none.
        spoiled = {agent: self._injectors[agent].enter_step() for agent in self.agents}
        good = not any(spoiled.values())
        columns: tuple[ByAgent, ...] = ({}, {}, {}, {}, {})
        for agent, kinds in spoiled.items():
            result = self._injectors[agent].leave_step(self._envs[agent].step(actions[agent]), kinds, good)
            for column, value in zip(columns, result, strict=True):
                column[agent] = value
        self.agents = [agent for agent in self.agents if not (columns[2][agent] or columns[3][agent])]
        return columns

    def render(self) -> None:
        """Nothing is drawn."""

    def close(self) -> None:
        with ExitStack() as stack:
            for agent, env in reversed(self._envs.items()):
                stack.callback(env.close)
                stack.callback(self._injectors[agent].close)


class _Agents(Struct):
    num_agents: Positive = 1


class MultiAgentCartPoleCrashing(IndependentAgents):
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
        super().__init__(poles, spec, *indices(config))
