"""A NumPy learner, for the cases that ask what it says of corrupt data."""

import gymnasium
import numpy as np


def search(rounds=12, usable=lambda returns: True):
    """Random search on CartPole. Yields each round's mean return. One NaN reward ruins it, unless `usable` says no."""
    env, random, weights = gymnasium.make("CartPole-v1", max_episode_steps=60), np.random.default_rng(0), np.zeros(4)
    env.reset(seed=0)
    for _ in range(rounds):
        nudges = random.normal(size=(4, 4))
        returns = np.array([episode(env, weights + nudge) for nudge in nudges])
        if usable(returns):
            weights += (returns - returns.mean()) @ nudges / (returns.std() + 1)
            yield returns.mean()


def episode(env, weights):
    observation, total, done = env.reset()[0], 0.0, False
    while not done:
        observation, reward, *ends, _ = env.step(int(observation @ weights > 0))
        total, done = total + reward, any(ends)
    return total


def swing(steps):
    """A linear policy on Pendulum, which learns from each step. Yields each reward, and the weights after it."""
    env, weights = gymnasium.make("Pendulum-v1", max_episode_steps=20), np.zeros(3)
    observation = env.reset(seed=0)[0]
    for _ in range(steps):
        observation, reward, *ends, _ = env.step(np.clip([observation @ weights], -2, 2))
        weights += 1e-4 * reward * observation
        yield reward, weights
        if any(ends):
            observation = env.reset()[0]
