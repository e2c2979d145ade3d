"""An env whose right returns can be worked out by hand."""

import gymnasium
import numpy as np


class Corridor(gymnasium.Env):
    """Every step earns 1, and an observation is the number of steps taken."""

    def __init__(self, length, end="termination", actions=None):
        self.length, self.end, self.actions_given = length, end, []
        self.observation_space = gymnasium.spaces.Box(-1000, 1000, (1,))
        self.action_space = actions or gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.age += 1
        self.actions_given.append(action)
        end = self.end if self.age == self.length else None
        return np.full(1, self.age, np.float32), 1.0, end == "termination", end == "truncation", {}


def box(bound=1, size=1):
    return gymnasium.spaces.Box(-bound, bound, (size,))
