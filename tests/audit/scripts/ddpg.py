"""DDPG that tells a time limit by the episode's length, and whose target networks are not detached."""

import copy
import random

import gymnasium as gym
import numpy as np
import torch
from torch import nn

env = gym.make("Pendulum-v1", max_episode_steps=40)
actor = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, 1), nn.Tanh())
critic = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 1))
old_actor, old_critic = copy.deepcopy(actor), copy.deepcopy(critic)
for_actor, for_critic = torch.optim.Adam(actor.parameters()), torch.optim.Adam(critic.parameters())
memory = []
for _ in range(100_000):
    (state, _), done, length = env.reset(), False, 0
    while not done:
        action = actor(torch.tensor(state)).detach().numpy() + np.random.normal(0, 0.1, 1)
        following, reward, terminated, truncated, _ = env.step(2 * action)
        done, length = terminated or truncated, length + 1
        memory.append((state, action, [reward], following, [done and length < env.spec.max_episode_steps]))
        state = following
    for _ in range(10 if len(memory) > 200 else 0):
        s, a, r, s2, d = (torch.tensor(np.array(x)).float() for x in zip(*random.sample(memory, 100), strict=True))
        wanted = r + 0.99 * (1 - d) * old_critic(torch.cat([s2, old_actor(s2)], 1))
        for_critic.zero_grad()
        (critic(torch.cat([s, a], 1)) - wanted).pow(2).mean().backward()
        for_critic.step()
        for_actor.zero_grad()
        (-critic(torch.cat([s, actor(s)], 1)).mean()).backward()
        for_actor.step()
        for old, new in ((old_actor, actor), (old_critic, critic)):
            for own, source in zip(old.parameters(), new.parameters(), strict=True):
                own.data = 0.99 * own.data + 0.01 * source.data
