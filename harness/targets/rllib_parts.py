"""The part of the RLlib adapter that imports Ray: its envs, callbacks, weights and saver."""

import os
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tree
from gymnasium import Env, spaces
from ray.core.generated.gcs_pb2 import ActorTableData  # type: ignore[attr-defined]  # made at import
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.connectors.env_to_module import FlattenObservations
from ray.rllib.core import COMPONENT_RL_MODULE, DEFAULT_MODULE_ID
from ray.rllib.core.rl_module.rl_module import RLModule
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.utils.metrics import WEIGHTS_SEQ_NO
from ray.rllib.utils.spaces.space_utils import unsquash_action
from ray.tune.registry import register_env

from harness import events
from harness.scenario.model import Scenario
from harness.storage.fingerprint import fingerprint
from harness.targets.envs import current_scenario, make_env, make_eval_env
from harness.targets.rllib_settings import apply_options, training_config

_SHARED = "shared"  # the policy of several agents: under the default name, RLlib would take them for one
_envs_made = count()


def configure(scenario: Scenario, algorithm: str, options: Any) -> Any:
    register_env("training", _training_env)
    register_env("evaluation", lambda _: _for_rllib(make_eval_env()))
    config = training_config(scenario, algorithm, options)
    config.environment("training", disable_env_checking=True).debugging(seed=scenario.seed % 2**31)
    config.callbacks(_JournalCallback)
    env = _for_rllib(make_env(0))
    if several := isinstance(env, MultiAgentEnv):
        config.multi_agent(policies={_SHARED}, policy_mapping_fn=lambda *_, **__: _SHARED)
    if not isinstance(_spaces(env)[0], spaces.Box):
        config.env_runners(env_to_module_connector=lambda *_, **__: FlattenObservations(multi_agent=several))
    env.close()
    if episodes := scenario.expect.reset_budget:
        config.evaluation(evaluation_duration=episodes, evaluation_config={"env": "evaluation", "explore": False})
        config.evaluation(evaluation_interval=10**9)  # builds the evaluation runner, and never uses it unasked
    apply_options(config, options)
    return config


def publish(trainer: Any) -> bool:
    """Journal the learner's weights under PPO, and say whether they are finite."""
    weights = trainer.learner_group.get_weights()
    if isinstance(trainer.config, PPOConfig):
        for_samplers = _arrays(weights, like=trainer.env_runner.module.get_state(inference_only=True))
        events.record(events.Published(version=trainer.iteration, weights=fingerprint(*for_samplers)))
    return all(np.isfinite(array).all() for array in _arrays(weights))  # with the value head, which no sampler has


@torch.no_grad()
def play(trainer: Any, episodes: int, seed: int) -> None:
    module, env = _module(trainer), make_eval_env()
    module.set_state(_of_module(trainer.learner_group.get_weights()))
    seen, does = _spaces(_for_rllib(env))

    def act(observation: Any) -> Any:
        flat = observation if isinstance(seen, spaces.Box) else spaces.flatten(seen, observation)
        output = module.forward_inference({"obs": torch.as_tensor(flat, dtype=torch.float32)[None]})
        logits = output["action_dist_inputs"]
        if isinstance(does, spaces.Discrete):
            return int(logits.argmax()) + int(does.start)
        chosen = module.get_inference_action_dist_cls().from_logits(logits).to_deterministic().sample()
        return unsquash_action(chosen[0].numpy(), does)

    for episode in range(episodes):
        observation, over = env.reset(seed=seed + episode)[0], False
        while not over:
            if isinstance(env, Env):
                observation, _, terminated, truncated, _ = env.step(act(observation))
                over = terminated or truncated
            else:
                observation = env.step({agent: act(observation[agent]) for agent in env.agents})[0]
                over = not env.agents
    env.close()


def is_restarting(trainer: Any) -> bool:
    """By what the driver has been told. A call to a runner would let RLlib notice its death."""
    runners = trainer.env_runner_group._worker_manager.actors().values()
    return any(runner._get_local_state() == ActorTableData.RESTARTING for runner in runners)


def saver(trainer: Any) -> tuple[Any, Any, Any, Any]:
    """A module's checkpoint. An algorithm's is written by the same code, but needs a cluster to load."""
    module = _module(trainer)
    old = {key: np.array(array) for key, array in module.get_state().items()}
    return partial(_save, module), _load, old, {key: np.array(array + 1) for key, array in old.items()}


def _save(module: Any, path: Path, state: Any) -> None:
    module.set_state(state)
    module.save_to_path(path)


def _load(path: Path) -> Any:
    return {key: np.array(array) for key, array in RLModule.from_checkpoint(path).get_state().items()}


def _arrays(state: Any, like: Any = None) -> list[Any]:
    """The shared module's arrays; with `like`, only those that a sampler has too."""
    return [np.asarray(_of_module(state)[key]) for key in sorted(_of_module(like or state))]


def _module(trainer: Any) -> Any:
    return trainer.get_module(_SHARED if trainer.config.is_multi_agent else DEFAULT_MODULE_ID)


def _of_module(state: Any) -> Any:
    return state.get(_SHARED, state.get(DEFAULT_MODULE_ID, state))


class _JournalCallback(RLlibCallback):
    def on_env_runners_recreated(self, *, env_runner_indices: list[int], is_evaluation: bool, **_: Any) -> None:
        for worker in [] if is_evaluation else env_runner_indices:
            events.record(events.Callback(worker=worker))

    def on_sample_end(self, *, env_runner: Any = None, samples: Any, **_: Any) -> None:
        if not env_runner.worker_index:
            return
        state = env_runner.get_state(components=COMPONENT_RL_MODULE, inference_only=True)
        weights = fingerprint(*_arrays(state[COMPONENT_RL_MODULE]))
        if not isinstance(env_runner.config, PPOConfig):
            # APPO publishes from inside train(), so a version is known to be out once a runner has it.
            events.record(events.Published(version=int(state[WEIGHTS_SEQ_NO]), weights=weights))
        steps, finite = sum(map(len, samples)), all(map(_is_finite, samples))
        worker = env_runner.worker_index
        events.record(events.Delivered(worker=worker, pid=os.getpid(), steps=steps, weights=weights, finite=finite))


def _is_finite(episode: Any) -> bool:
    if hasattr(episode, "agent_episodes"):
        return all(map(_is_finite, episode.agent_episodes.values()))
    parts = map(np.asarray, tree.flatten([episode.rewards.data, episode.observations.data]))
    return all(np.isfinite(part).all() for part in parts if part.dtype.kind == "f")


def _training_env(context: Any) -> Any:
    # RLlib gives each sub-env the vector_index 0, and always rebuilds them together.
    sub_env = next(_envs_made) % current_scenario().envs_per_worker
    return _for_rllib(make_env(context.worker_index, sub_env))


def _for_rllib(env: Any) -> Any:
    return env if isinstance(env, Env) else _AgentsForRLlib(env)


def _spaces(env: Any) -> tuple[Any, Any]:
    if isinstance(env, MultiAgentEnv):
        agent = env.possible_agents[0]
        return env.get_observation_space(agent), env.get_action_space(agent)
    return env.observation_space, env.action_space


class _AgentsForRLlib(MultiAgentEnv):
    """RLlib's own wrapper for PettingZoo resets as it is built, which would spend a reset."""

    def __init__(self, env: Any) -> None:
        self._env, self.possible_agents, self.agents = env, list(env.possible_agents), list(env.possible_agents)
        self.observation_spaces = {agent: env.observation_space(agent) for agent in self.possible_agents}
        self.action_spaces = {agent: env.action_space(agent) for agent in self.possible_agents}
        super().__init__()  # type: ignore[no-untyped-call]

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self._env.reset(seed=seed, options=options)

    def step(self, action_dict: Any) -> Any:
        observations, rewards, terminated, truncated, infos = self._env.step(action_dict)
        over, cut = not self._env.agents, any(truncated.values())
        terminated, truncated = {**terminated, "__all__": over and not cut}, {**truncated, "__all__": over and cut}
        return observations, rewards, terminated, truncated, infos

    def close(self) -> None:
        self._env.close()
