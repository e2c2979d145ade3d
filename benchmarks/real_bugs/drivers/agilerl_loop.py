"""The loop around AgileRL's DQN, which its users write."""

import random

import agilerl
import gymnasium
import numpy as np
import torch

print("using", agilerl.__file__)


def seeded_env():
    random.seed(1)
    np.random.seed(1)
    torch.manual_seed(1)
    env = gymnasium.make("CartPole-v1")
    env.reset(seed=1)
    return env


def train(agent, env, learn, steps):
    """`learn` takes a batch's observations, actions, rewards, next observations and terminations."""
    memory, (observation, _) = [], env.reset()
    for step in range(steps):
        action = agent.get_action(observation, epsilon=0.2)[0]
        following, reward, terminated, truncated, _ = env.step(action)
        memory.append((observation, [action], [reward], following, [terminated]))
        observation = env.reset()[0] if terminated or truncated else following
        if step >= 200 and step % 4 == 0:
            columns = zip(*random.sample(memory, 64), strict=True)
            learn(*(torch.tensor(np.array(column), dtype=torch.float32) for column in columns))
