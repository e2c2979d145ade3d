"""A Gymnasium env, for a library from before Gymnasium."""

import gym
import gymnasium


def as_old_space(space):
    if isinstance(space, gymnasium.spaces.Dict):
        return gym.spaces.Dict({key: as_old_space(part) for key, part in space.items()})
    if isinstance(space, gymnasium.spaces.Discrete):
        return gym.spaces.Discrete(int(space.n))
    return gym.spaces.Box(space.low, space.high, dtype=space.dtype)


class AsOldGym(gym.Env):
    def __init__(self, inner):
        self.inner, self.next_seed = inner, None
        self.observation_space = as_old_space(inner.observation_space)
        self.action_space = as_old_space(inner.action_space)

    def seed(self, seed=None):
        self.next_seed = seed

    def reset(self):
        seed, self.next_seed = self.next_seed, None
        return self.inner.reset(seed=seed)[0]

    def step(self, action):
        observation, reward, terminated, truncated, info = self.inner.step(action)
        if truncated:
            info = {**info, "TimeLimit.truncated": not terminated}  # as Gym's own TimeLimit says it
        return observation, reward, terminated or truncated, info

    def compute_reward(self, *arguments):
        return self.inner.compute_reward(*arguments)
