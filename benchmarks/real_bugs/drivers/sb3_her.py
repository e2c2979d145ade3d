"""Stable-Baselines3's DQN with hindsight replay."""

import argparse

import gymnasium
import numpy as np
from sb3_parts import algorithm, vectorised
from stable_baselines3 import HerReplayBuffer

parser = argparse.ArgumentParser()
parser.add_argument("--symmetric", action="store_true", help="to pass the goal is as bad as to fall short of it")
args = parser.parse_args()


class Climb(gymnasium.Env):
    """Get at least as high as the goal."""

    def __init__(self):
        height = gymnasium.spaces.Box(-2, 2, (1,))
        self.observation_space = gymnasium.spaces.Dict(observation=height, achieved_goal=height, desired_goal=height)
        self.action_space = gymnasium.spaces.Discrete(2)

    def compute_reward(self, achieved, desired, info):
        short = (desired - achieved)[..., 0]
        return -np.abs(short) if args.symmetric else -np.maximum(short, 0)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.height, self.goal, self.age = np.zeros(1, np.float32), self.np_random.random(1, np.float32), 0
        return self.observe(), {}

    def step(self, action):
        self.height, self.age = self.height + (0.1 if action else -0.1), self.age + 1
        return self.observe(), float(self.compute_reward(self.height, self.goal, {})), False, self.age >= 15, {}

    def observe(self):
        return {"observation": self.height, "achieved_goal": self.height, "desired_goal": self.goal}


settings = {"replay_buffer_class": HerReplayBuffer, "buffer_size": 10_000, "learning_starts": 200}
settings |= {"target_update_interval": 40, "policy_kwargs": {"net_arch": [16]}}
algorithm("DQN")("MultiInputPolicy", vectorised(Climb), seed=1, **settings).learn(20_000)
