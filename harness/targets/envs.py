"""The scenario's envs, for any process of a run. Being plain functions, they cross every process boundary."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium
import msgspec
from pettingzoo import ParallelEnv

from faulty_envs import journal
from faulty_envs.lives import OBSERVED
from faulty_envs.multi_agent import FaultyAgents, IndependentAgents
from faulty_envs.probes.listeners import old_code
from faulty_envs.score import Score
from faulty_envs.wrapper import FaultyEnv
from harness.history.run_dir import read_job
from harness.registry import default_registry
from harness.registry.creators import EnvContext
from harness.scenario.model import Scenario
from harness.targets.scored_envs import EvaluationScore, Scored, ScoredAgents


def make_env(worker: int, sub_env: int = 0) -> Any:
    """The training env of a worker, counted from 1, with the scenario's faults. Call it in the worker's process.

    It is a Gymnasium env, or for several agents a PettingZoo parallel env. Worker 0, the driver, has no faults.
    """
    scenario = current_scenario()
    env = _plain(scenario, worker, sub_env)
    if worker == 0:
        return env
    if isinstance(env, ParallelEnv):
        scored = ScoredAgents(env, Score(worker, scenario.num_agents))
        return FaultyAgents(scored, scenario.seeded_faults, worker, sub_env)
    return FaultyEnv(Scored(env, Score(worker)), scenario.seeded_faults, worker, sub_env)


def make_eval_env() -> Any:
    """An env with no faults or delays, which records its resets and returns."""
    scenario = current_scenario()
    scored = ScoredAgents if isinstance(env := _plain(scenario, 0, 0), ParallelEnv) else Scored
    return scored(env, EvaluationScore(0, scenario.num_agents))


def current_scenario() -> Scenario:
    if (run := journal.run_dir()) is None:
        raise RuntimeError(f"this process is not part of a run: {journal.RUN_VARIABLE} is not set")
    return _scenario_of(run)


@cache
def _scenario_of(run: Path) -> Scenario:
    job = read_job(run)
    sys.path += [folder for folder in job.import_path if folder not in sys.path]  # Ray's workers start without them
    if job.old_code:
        old_code.install(msgspec.to_builtins(job.old_code))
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
