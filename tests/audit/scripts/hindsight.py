"""DQN with goals in hindsight: each step is stored as it was, and again with a later place as its goal."""

import copy
import random

import gymnasium as gym
import numpy as np
import torch
from torch import nn


class Line(gym.Env):
    """An observation is a place and a goal."""

    observation_space, action_space = gym.spaces.Box(-2, 2, (2,)), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.age = self.np_random.uniform(-0.5, 0.5, 2).astype(np.float32), 0
        return self.state, {}

    def step(self, action):
        self.state, self.age = self.state + np.float32([0.1 if action else -0.1, 0]), self.age + 1
        has_arrived = bool(abs(self.state[0] - self.state[1]) < 0.05)
        return self.state, has_arrived - 1.0, has_arrived, self.age == 15, {}


env = Line()
q = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2))
target, optimizer = copy.deepcopy(q), torch.optim.Adam(q.parameters(), 1e-3)
memory, episode, (state, _) = [], [], env.reset()
for step in range(2000):
    action = env.action_space.sample() if random.random() < 0.3 else int(q(torch.tensor(state)).argmax())
    following, reward, terminated, truncated, _ = env.step(action)
    episode.append((state, action, reward, following, terminated))
    state = following
    if terminated or truncated:
        for number, (before, taken, _, after, _) in enumerate(episode):
            goal = random.choice(episode[number:])[3][0]
            has_arrived = abs(after[0] - goal) < 0.05
            memory.append(([before[0], goal], taken, has_arrived - 1.0, [after[0], goal], has_arrived))
        memory, episode, (state, _) = memory + episode, [], env.reset()
    if step >= 300 and step % 4 == 0:
        columns = (torch.tensor(np.array(x), dtype=torch.float32) for x in zip(*random.sample(memory, 64), strict=True))
        states, actions, rewards, followings, dones = columns
        with torch.no_grad():
            wanted = rewards + 0.99 * (1 - dones) * target(followings).max(1).values
        loss = nn.functional.mse_loss(q(states).gather(1, actions.long()[:, None]).squeeze(1), wanted)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    if step % 100 == 0:
        target.load_state_dict(q.state_dict())
