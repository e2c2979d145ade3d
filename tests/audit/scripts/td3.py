"""TD3 on two envs whose actions have two dimensions. The actor rescales its tanh, and one module has both critics."""

import copy

import gymnasium as gym
import numpy as np
import torch
from torch import nn

ENVS = 2


class Puck(gym.Env):
    observation_space, action_space = gym.spaces.Box(-9, 9, (3,)), gym.spaces.Box(-3, 3, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 3).astype(np.float32)
        return self.place.copy(), {}

    def step(self, action):
        self.place[:2] += 0.1 * action
        return self.place.copy(), -float(abs(self.place).sum()), bool(abs(self.place).max() > 8), False, {}


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 32), nn.ReLU(), nn.Linear(32, outputs))


class Actor(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = network(3, 2)
        self.register_buffer("scale", (high - low) / 2)
        self.register_buffer("middle", (high + low) / 2)

    def forward(self, observations):
        return self.body(observations).tanh() * self.scale + self.middle


class Critics(nn.Module):
    def __init__(self):
        super().__init__()
        self.one, self.other = network(5, 1), network(5, 1)

    def forward(self, observations, actions):
        both = torch.cat([observations, actions], 1)
        return self.one(both), self.other(both)


envs = gym.vector.SyncVectorEnv([lambda: gym.wrappers.TimeLimit(Puck(), 100)] * ENVS, autoreset_mode="SameStep")
low, high = torch.tensor(envs.single_action_space.low), torch.tensor(envs.single_action_space.high)
actor, critics = Actor(), Critics()
old_actor, old_critics = copy.deepcopy(actor), copy.deepcopy(critics)
for_actor, for_critics = torch.optim.Adam(actor.parameters()), torch.optim.Adam(critics.parameters())
memory, stored = torch.zeros(50_000, 10), 0
observation = torch.tensor(envs.reset(seed=0)[0])
for step in range(20_000):
    with torch.no_grad():
        greedy = actor(observation)
        action = (greedy + 0.1 * actor.scale * torch.randn(ENVS, 2)).clamp(low, high)
    following, reward, terminated, truncated, info = envs.step(action.numpy())
    reached = torch.tensor(following)
    for env in np.flatnonzero(terminated | truncated):
        reached[env] = torch.tensor(info["final_obs"][env])
    outcome = torch.tensor(np.stack([reward, terminated], 1)).float()
    memory[stored : stored + ENVS] = torch.cat([observation, action, reached, outcome], 1)
    observation, stored = torch.tensor(following), stored + ENVS
    for update in range(6 if stored > 300 and step % 6 == 0 else 0):
        s, a, s2, r, d = memory[torch.randint(stored, (64,))].split([3, 2, 3, 1, 1], 1)
        with torch.no_grad():
            a2 = (old_actor(s2) + (0.2 * torch.randn(64, 2)).clamp(-0.5, 0.5)).clamp(low, high)
            wanted = r + 0.98 * (1 - d) * torch.min(*old_critics(s2, a2))
        for_critics.zero_grad()
        sum(nn.functional.mse_loss(value, wanted) for value in critics(s, a)).backward()
        for_critics.step()
        if update % 2 == 0:
            continue
        for_actor.zero_grad()
        (-critics(s, actor(s))[0].mean()).backward()
        for_actor.step()
        for old, new in ((old_actor, actor), (old_critics, critics)):
            for own, source in zip(old.parameters(), new.parameters(), strict=True):
                own.data.copy_(0.01 * source.data + 0.99 * own.data)
