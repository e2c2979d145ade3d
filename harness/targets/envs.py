"""The scenario's envs, for any process of a run. Being plain functions, they cross every process boundary."""

import math
import sys
from functools import cache
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import msgspec
from pettingzoo import ParallelEnv
from pettingzoo.utils.wrappers import BaseParallelWrapper

from faulty_envs import journal
from faulty_envs.lives import OBSERVED
from faulty_envs.multi_agent import FaultyAgents, IndependentAgents
from faulty_envs.spec import FaultSpec
from faulty_envs.wrapper import FaultyEnv
from harness.history.events import EvalEpisode, EvalReset, record
from harness.history.run_dir import read_job
from harness.registry import default_registry
from harness.registry.env_context import EnvContext
from harness.scenario.model import Scenario


def make_env(worker: int, sub_env: int = 0) -> Any:
    """The training env of a worker, counted from 1, with the scenario's faults. Call it in the worker's process.

    It is a Gymnasium env, or for several agents a PettingZoo parallel env. Worker 0, the driver, has no faults.
    """
    scenario = current_scenario()
    env = _plain(scenario, worker, sub_env)
    if worker == 0:
        return env
    wrapper = FaultyAgents if isinstance(env, ParallelEnv) else FaultyEnv
    return wrapper(env, seeded_faults(scenario), worker, sub_env)


def make_eval_env() -> Any:
    """An env with no faults or delays, which records its resets and returns."""
    env = _plain(current_scenario(), 0, 0)
    return _ScoredAgents(env) if isinstance(env, ParallelEnv) else _Scored(env)


def seeded_faults(scenario: Scenario) -> FaultSpec:
    faults = scenario.faults
    return faults if faults.seed is not None else msgspec.structs.replace(faults, seed=scenario.seed)


def current_scenario() -> Scenario:
    if (run := journal.run_dir()) is None:
        raise RuntimeError(f"this process is not part of a run: {journal.RUN_VARIABLE} is not set")
    return _scenario_of(run)


@cache
def _scenario_of(run: Path) -> Scenario:
    job = read_job(run)
    sys.path += [folder for folder in job.import_path if folder not in sys.path]  # Ray's workers start without them
    return job.scenario


def _plain(scenario: Scenario, worker: int, sub_env: int) -> Any:
    creator = default_registry().env(scenario.plain_env)
    token = OBSERVED.set(False)
    try:
        env = creator(EnvContext(scenario.env_config, worker, sub_env))
        if isinstance(env, ParallelEnv):
            if (count := len(env.possible_agents)) != scenario.num_agents:
                raise ValueError(f"env {scenario.env!r} has {count} agents; set num_agents: {count}")
            return env
        if not isinstance(env, gymnasium.Env):
            raise TypeError(f"env {scenario.env!r} gave {env!r:.80}, not a Gymnasium env or a PettingZoo parallel env")
        others = [creator(EnvContext(scenario.env_config, worker, sub_env)) for _ in range(scenario.num_agents - 1)]
        return IndependentAgents([env, *others]) if others else env
    finally:
        OBSERVED.reset(token)


def _record_episode(agent: int, total: float) -> None:
    record(EvalEpisode(agent=agent, total=total if math.isfinite(total) else None))


class _Scored(gymnasium.Wrapper[Any, Any, Any, Any]):
    _total = 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        record(EvalReset())
        self._total = 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        self._total += float(result[1])
        if result[2] or result[3]:
            _record_episode(0, self._total)
        return result


class _ScoredAgents(BaseParallelWrapper):  # type: ignore[misc]
    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        record(EvalReset())
        self._totals = dict.fromkeys(self.env.possible_agents, 0.0)
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: dict[Any, Any]) -> Any:
        result = self.env.step(actions)
        for agent, reward in result[1].items():
            self._totals[agent] += float(reward)
        if not self.env.agents:
            for index, total in enumerate(self._totals.values()):
                _record_episode(index, total)
        return result
