"""rsl_rl on a `VecEnv` of the script's own: `ppo`, `normalised-ppo`, `recurrent-ppo`, `beta-ppo` or `sac`."""

import sys

import torch
from rsl_rl.env import VecEnv
from rsl_rl.runners import OffPolicyRunner, OnPolicyRunner
from tensordict import TensorDict

ROWS, LIMIT = 16, 20


class Points(VecEnv):
    num_envs, num_actions, max_episode_length, device, cfg = ROWS, 2, LIMIT, "cpu", None

    def __init__(self):
        self.place, self.episode_length_buf = torch.randn(ROWS, 2), torch.zeros(ROWS)

    def get_observations(self):
        return TensorDict({"policy": self.place}, [ROWS])

    def step(self, actions):
        self.place = self.place + 0.1 * actions.clamp(-1, 1)
        self.episode_length_buf += 1
        rewards, late = -self.place.norm(dim=1), self.episode_length_buf >= LIMIT
        ended, extras = late | (rewards > -0.2), {"time_outs": late, "final_obs": self.get_observations()}
        self.place = torch.where(ended[:, None], torch.randn(ROWS, 2), self.place)
        self.episode_length_buf *= ~ended
        return self.get_observations(), rewards, ended.long(), extras


name = sys.argv[1]
model = {"class_name": "MLPModel", "hidden_dims": [32], "obs_normalization": name == "normalised-ppo"}
if name == "recurrent-ppo":
    model |= {"class_name": "RNNModel", "rnn_hidden_dim": 16}
distribution = {"beta-ppo": "Beta", "sac": "SquashedGaussian"}.get(name, "Gaussian")
settings = {
    "num_steps_per_env": 24,
    "save_interval": 50,
    "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
    "algorithm": {"class_name": "PPO"},
    "actor": model | {"distribution_cfg": {"class_name": f"{distribution}Distribution"}},
    "critic": dict(model),
}
if name == "sac":
    sizes = {"num_updates": 2, "batch_size": 128, "num_warmup_transitions": 500, "replay_buffer_capacity": 50_000}
    settings |= {"num_steps_per_env": 2, "algorithm": {"class_name": "SAC", **sizes}}
    settings["critic"]["class_name"] = "QMLPModel"
(OffPolicyRunner if name == "sac" else OnPolicyRunner)(Points(), settings).learn(1_000_000)
