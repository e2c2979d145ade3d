"""AgileRL's PPO ends an episode's return one step early, and takes a time limit for a true end. No harness is used."""

import gymnasium
import numpy as np
import torch
from agilerl.algorithms import PPO
from agilerl.rollouts import collect_rollouts


class Corridor(gymnasium.Env):
    """Every step earns 1."""

    observation_space, action_space = gymnasium.spaces.Box(0, 9, (1,)), gymnasium.spaces.Discrete(2)

    def __init__(self, end):
        self.end = end

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.age += 1
        end = self.end if self.age == 4 else None
        return np.full(1, self.age, np.float32), 1.0, end == "termination", end == "truncation", {}


def first_returns(end):
    """Of the first episode's four steps, with no discount."""
    torch.manual_seed(0)
    env = gymnasium.vector.SyncVectorEnv([lambda: Corridor(end)], autoreset_mode="SameStep")
    agent = PPO(env.single_observation_space, env.single_action_space, learn_step=10, gamma=1.0, gae_lambda=1.0)
    collect_rollouts(agent, env)
    return agent.rollout_buffer.buffer["returns"][:4].flatten().round(decimals=3).tolist()


print(f"returns before a termination: {first_returns('termination')}, where [4, 3, 2, 1] is right")
print(f"returns before a truncation:  {first_returns('truncation')}, which should also hold the final value")
