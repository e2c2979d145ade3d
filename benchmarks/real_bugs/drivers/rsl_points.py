"""An env for rsl_rl: many points, each of which is to be steered to the origin."""

import rsl_rl
import torch
from rsl_rl.env import VecEnv

print("using", rsl_rl.__file__)


class Points(VecEnv):
    """As rsl_rl 2 spells an env."""

    num_envs, num_actions, max_episode_length, device, cfg = 4, 2, 20, "cpu", None

    def __init__(self):
        self.place, self.episode_length_buf = torch.randn(self.num_envs, 2), torch.zeros(self.num_envs)

    def get_observations(self):
        return self.place, {"observations": {}}

    def reset(self):
        return self.get_observations()

    def step(self, actions):
        place, age = self.place + 0.1 * actions.clamp(-1, 1), self.episode_length_buf + 1
        rewards = -place.norm(dim=1)
        terminated = rewards > -0.2
        truncated = (age >= self.max_episode_length) & ~terminated
        ended = terminated | truncated
        self.place = torch.where(ended[:, None], torch.randn(self.num_envs, 2), place)
        self.episode_length_buf = age * ~ended
        # The flags are integers, as Isaac Lab's are.
        return self.observed(), rewards, ended.long(), {"observations": {}, "time_outs": truncated}

    def observed(self):
        return self.place


class PointsInGroups(Points):
    """As rsl_rl 3 and later do."""

    def get_observations(self):
        return self.observed()

    def observed(self):
        from tensordict import TensorDict

        return TensorDict({"policy": self.place}, [self.num_envs])


def settings_for_version_5(has_memory=False, **algorithm):
    model = {"class_name": "MLPModel", "hidden_dims": [16]}
    if has_memory:
        model |= {"class_name": "RNNModel", "rnn_hidden_dim": 8}
    return {
        "num_steps_per_env": 32,
        "save_interval": 50,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "algorithm": {"class_name": "PPO", "num_learning_epochs": 2, "num_mini_batches": 2, **algorithm},
        "actor": model | {"distribution_cfg": {"class_name": "GaussianDistribution"}},
        "critic": dict(model),
    }
