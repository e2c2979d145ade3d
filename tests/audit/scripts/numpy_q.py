"""Tabular Q-learning, with no torch."""

import gymnasium as gym
import numpy as np

env, q = gym.make("FrozenLake-v1"), np.zeros((16, 4))
state, _ = env.reset()
while True:
    action = env.action_space.sample()
    following, reward, terminated, truncated, _ = env.step(action)
    q[state, action] += 0.1 * (reward + 0.9 * q[following].max() * (not terminated) - q[state, action])
    state = env.reset()[0] if terminated or truncated else following
