"""A distribution over returns, learnt from a replay that draws by the last error."""

import copy

import gymnasium as gym
import numpy as np
import torch
from torch import nn

ATOMS, SIZE = torch.linspace(-10, 10, 21), 5000

env = gym.make("CartPole-v1")
q = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 42), nn.Unflatten(1, (2, 21)), nn.LogSoftmax(2))
target, optimizer = copy.deepcopy(q).requires_grad_(False), torch.optim.Adam(q.parameters())
memory, priorities, (state, _) = torch.zeros(SIZE, 11), np.zeros(SIZE), env.reset()
for step in range(10_000_000):
    action = env.action_space.sample()
    following, reward, terminated, truncated, _ = env.step(action)
    memory[step % SIZE] = torch.tensor([*state, action, reward, *following, terminated])
    priorities[step % SIZE] = max(priorities.max(), 1)
    state = env.reset()[0] if terminated or truncated else following
    if step < 500:
        continue
    drawn = np.random.choice(SIZE, 32, p=priorities / priorities.sum())
    s, a, r, s2, d = memory[drawn].split([4, 1, 1, 4, 1], 1)
    chances = target(s2).exp()
    chances = chances[torch.arange(32), (chances * ATOMS).sum(2).argmax(1)]
    moved = (r + 0.99 * (1 - d) * ATOMS).clamp(-10, 10)
    wanted = (chances[:, :, None] * (1 - (moved[:, :, None] - ATOMS).abs()).clamp(min=0)).sum(1)
    errors = -(wanted * q(s)[torch.arange(32), a[:, 0].long()]).sum(1)
    importance = torch.tensor(priorities[drawn] ** -0.4).float()
    optimizer.zero_grad()
    (errors * importance / importance.max()).mean().backward()
    optimizer.step()
    priorities[drawn] = errors.detach().numpy() ** 0.6
    for own, source in zip(target.parameters(), q.parameters(), strict=True):
        own.lerp_(source.detach(), 0.01)
