"""A dueling DQN on stacks of images, with clipped rewards and returns over three steps."""

import copy
import random

import gymnasium as gym
import numpy as np
import torch
from torch import nn


class Screen(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 255, (16, 16), np.uint8), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(action), random.random() < 0.05, False, {}


class Dueling(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(nn.Conv2d(3, 4, 4, 4), nn.Tanh(), nn.Flatten(), nn.Linear(64, 32), nn.ReLU())
        self.value, self.advantage = nn.Linear(32, 1), nn.Linear(32, 3)

    def forward(self, frames):
        features = self.trunk(frames / 255)
        advantage = self.advantage(features)
        return self.value(features) + advantage - advantage.mean(1, keepdim=True)


env = gym.wrappers.FrameStackObservation(gym.wrappers.TransformReward(Screen(), np.sign), 3)
q = Dueling()
target, optimizer = copy.deepcopy(q), torch.optim.Adam(q.parameters())
memory, recent, (state, _) = [], [], env.reset()
for step in range(10_000_000):
    action = env.action_space.sample()
    following, reward, terminated, truncated, _ = env.step(action)
    recent.append((state, action, reward))
    while len(recent) == 3 or (recent and (terminated or truncated)):
        total = sum(0.9**n * reward for n, (_, _, reward) in enumerate(recent))
        memory.append((*recent[0][:2], total, following, 0.9 ** len(recent) * (not terminated)))
        recent.pop(0)
    state = env.reset()[0] if terminated or truncated else following
    if step > 300:
        s, a, r, s2, discount = (torch.tensor(np.array(x)) for x in zip(*random.sample(memory, 64), strict=True))
        with torch.no_grad():
            wanted = r + discount * target(s2).gather(1, q(s2).argmax(1, keepdim=True))[:, 0]
        optimizer.zero_grad()
        nn.functional.mse_loss(q(s)[torch.arange(64), a], wanted.float()).backward()
        optimizer.step()
        if step % 20 == 0:
            target = copy.deepcopy(q)
