"""Stable-Baselines3 and sb3-contrib."""

import inspect
import io
import sys

import gymnasium
import numpy as np
import torch
from sb3_parts import algorithm, vectorised
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.real_bugs.proofs.corridor import Corridor, box
from benchmarks.real_bugs.proofs.spying import regressions, spy

SMALL = {"policy_kwargs": {"net_arch": [8]}, "seed": 1}
REPLAY = {"buffer_size": 100, "learning_starts": 4, "batch_size": 8, **SMALL}


def one_rollout(env):
    """Of eight steps, with no discount and no learning."""
    settings = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "gamma": 1, "gae_lambda": 1, "learning_rate": 0.0}
    return algorithm("PPO")("MlpPolicy", vectorised(lambda: env), **settings, **SMALL).learn(8)


def value_at(model, age):
    return model.policy(torch.tensor([[float(age)]]))[1].item()


def saved_and_loaded(model):
    file = io.BytesIO()
    model.save(file)
    file.seek(0)
    return type(model).load(file, model.get_env())


def return_of_four_rewards():
    return one_rollout(Corridor(4)).rollout_buffer.returns.flat[0]


def error_of_last_bootstrap():
    model = one_rollout(Corridor(100))
    return model.rollout_buffer.returns.flat[-1] - (1 + value_at(model, 8))


def error_of_truncated_return():
    model = one_rollout(Corridor(1, "truncation"))
    return model.rollout_buffer.returns.flat[-1] - (1 + value_at(model, 1))


def target_of_a_last_reward():
    with regressions() as calls:
        algorithm("SAC")("MlpPolicy", vectorised(lambda: Corridor(1, actions=box())), **REPLAY).learn(6)
    return calls.call_args.args[1].mean()


def tensors_shared_with_target():
    from sb3_extractors import Linear

    env, network = vectorised(lambda: Corridor(4, actions=box())), {"features_extractor_class": Linear}
    model = algorithm("SAC")("MlpPolicy", env, buffer_size=100, policy_kwargs=network)
    return len(set(model.critic.parameters()) & set(model.critic_target.parameters()))


def actor_steps_per_critic_step():
    learner, pace = algorithm("TD3"), {"train_freq": 1, "gradient_steps": 1, "policy_delay": 2}
    if "n_episodes_rollout" in inspect.signature(learner).parameters:
        pace["n_episodes_rollout"] = -1
    model = learner("MlpPolicy", vectorised(lambda: Corridor(4, actions=box())), **pace, **REPLAY)
    with spy(model.actor.optimizer, "step") as actor, spy(model.critic.optimizer, "step") as critic:
        model.learn(12)
    return actor.call_count / critic.call_count


def loaded_coefficient_moves():
    model = saved_and_loaded(algorithm("SAC")("MlpPolicy", vectorised(lambda: Corridor(4, actions=box())), **REPLAY))
    before = model.log_ent_coef.item()
    return model.learn(8).log_ent_coef.item() != before


def truncations_sampled_as_ends():
    """As a share of them all."""
    model = algorithm("DQN")("MlpPolicy", vectorised(lambda: Corridor(1, "truncation")), **REPLAY).learn(8)
    return model.replay_buffer.sample(8).dones.mean()


def gap_to_normalised_observation():
    """Every observation that is stored is 100."""
    space = gymnasium.spaces.Dict(state=box(1000))
    inner = gymnasium.wrappers.TransformObservation(Corridor(1), lambda age: {"state": age + 100}, space)
    env = VecNormalize(vectorised(lambda: inner))
    model = algorithm("DQN")("MultiInputPolicy", env, **REPLAY).learn(8)
    replayed = model.replay_buffer.sample(1, env).observations["state"].item()
    return replayed - env.normalize_obs({"state": np.full(1, 100, np.float32)})["state"].item()


def gap_to_target_statistics(name="DQN"):
    """Just after the target was copied."""
    from sb3_extractors import BatchNorm

    settings = REPLAY | {"policy_kwargs": {"features_extractor_class": BatchNorm}, "target_update_interval": 1}
    model = algorithm(name)("MlpPolicy", vectorised(lambda: Corridor(4)), **settings).learn(16)
    model._on_step()
    trained, target = (layer for layer in model.policy.modules() if isinstance(layer, torch.nn.BatchNorm1d))
    return (trained.running_mean - target.running_mean).abs().max()


def gap_to_quantile_target_statistics():
    return gap_to_target_statistics("QRDQN")


def target_updates_after_load(name="DQN"):
    """In 64 steps, with an interval of 32."""
    learner = algorithm(name)
    model = saved_and_loaded(
        learner("MlpPolicy", vectorised(lambda: Corridor(4), 4), target_update_interval=32, **REPLAY)
    )
    with spy(sys.modules[learner.__module__], "polyak_update") as calls:
        model.learn(64)
    return calls.call_count / 2  # one for the weights, and one for the statistics


def quantile_target_updates_after_load():
    return target_updates_after_load("QRDQN")


class GoalCorridor(Corridor):
    """Its achieved goal only grows. So a goal from an episode's future is never below the one that was achieved."""

    def __init__(self):
        super().__init__(4)
        self.observation_space = gymnasium.spaces.Dict(observation=box(9), achieved_goal=box(9), desired_goal=box(9))
        self.swapped_calls = 0

    def reset(self, **keywords):
        age, info = super().reset(**keywords)
        return dict.fromkeys(self.observation_space, age), info

    def step(self, action):
        age, *rest = super().step(action)
        return dict.fromkeys(self.observation_space, age), *rest

    def compute_reward(self, achieved, desired, info):
        self.swapped_calls += bool((achieved > desired).any())
        return np.zeros(len(achieved))


def calls_with_swapped_goals():
    from stable_baselines3 import HerReplayBuffer

    env = GoalCorridor()
    algorithm("DQN")("MultiInputPolicy", vectorised(lambda: env), replay_buffer_class=HerReplayBuffer, **REPLAY).learn(
        32
    )
    return env.swapped_calls


def largest_squashed_action():
    """The bounds are ±2, and the noise is wide enough to reach them."""
    env, network = Corridor(100, actions=box(2)), {"squash_output": True, "log_std_init": 4}
    settings = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "use_sde": True, "policy_kwargs": network, "seed": 1}
    algorithm("PPO")("MlpPolicy", vectorised(lambda: env), **settings).learn(8)
    return np.abs(env.actions_given).max()


def noise_at_third_step():
    """It starts at 1, and halves at each step."""
    drawn = []

    class Noise(OrnsteinUhlenbeckActionNoise):
        def __call__(self):
            drawn.append(super().__call__())
            return drawn[-1]

    noise = Noise(np.zeros(1), np.zeros(1), theta=0.5, dt=1, initial_noise=np.ones(1))
    env = vectorised(lambda: Corridor(100, actions=box()), 2)
    algorithm("TD3")("MlpPolicy", env, action_noise=noise, train_freq=1, **REPLAY).learn(6)
    return drawn[-1].item()


def gap_to_acting_values():
    """With no learning, the values in the loss must be those of the rollout."""
    settings = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "learning_rate": 0.0, "seed": 1}
    network = {"lstm_hidden_size": 8, "n_lstm_layers": 2}
    env = vectorised(lambda: Corridor(5), 2)
    model = algorithm("RecurrentPPO")("MlpLstmPolicy", env, policy_kwargs=network, **settings).learn(32)
    batch = next(model.rollout_buffer.get())
    given = (batch.observations, batch.actions.long().flatten(), batch.lstm_states, batch.episode_starts)
    values = model.policy.evaluate_actions(*given)[0].flatten()
    return ((values - batch.old_values) * batch.mask).abs().max()
