"""AgileRL 2's PPO, on an env that allows only some of its actions."""

import argparse

import agilerl
import gymnasium
import numpy as np
import torch
from agilerl.algorithms import PPO
from agilerl.rollouts import collect_rollouts

print("using", agilerl.__file__)
parser = argparse.ArgumentParser()
parser.add_argument("--no-mask", action="store_true")
args = parser.parse_args()


class Walk(gymnasium.Env):
    """Step left or right to get out, or jump, which is allowed only from the left of the middle."""

    observation_space, action_space = gymnasium.spaces.Box(-2, 2, (1,)), gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(0.3, 0.6, 1).astype(np.float32)
        return self.place, self.info()

    def step(self, action):
        self.place = self.place + (-0.1, 0.1, 0.5)[action]
        return self.place, -1.0, bool(abs(self.place[0]) > 1), False, self.info()

    def info(self):
        return {} if args.no_mask else {"action_mask": np.array([1, 1, self.place[0] < 0], np.int8)}


np.random.seed(1)
torch.manual_seed(1)
env = gymnasium.vector.SyncVectorEnv([Walk] * 2, autoreset_mode="SameStep")
settings = {"num_envs": 2, "learn_step": 128, "update_epochs": 2, "use_rollout_buffer": True}
agent = PPO(env.single_observation_space, env.single_action_space, **settings)
observations, info = env.reset(seed=1)
ended, scores = np.zeros(2), np.zeros(2)
for _ in range(100):
    last = {"last_obs": observations, "last_done": ended, "last_scores": scores, "last_info": info}
    _, observations, ended, scores, info = collect_rollouts(agent, env, **last)
    agent.learn()
