"""An env with actions of two dimensions, which Gymnasium has only with a physics engine."""

import gymnasium
import numpy as np


class Reach(gymnasium.Env):
    """Steer a point to the origin, within 25 steps."""

    def __init__(self):
        self.observation_space = gymnasium.spaces.Box(-4, 4, (2,))
        self.action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.age = self.np_random.uniform(-1, 1, 2).astype(np.float32), 0
        return self.place, {}

    def step(self, action):
        self.place, self.age = (self.place + 0.1 * np.clip(action, -1, 1)).astype(np.float32), self.age + 1
        distance = float(np.linalg.norm(self.place))
        return self.place, -distance, distance < 0.2, self.age >= 25, {}
