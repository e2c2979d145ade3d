"""SAC: a ring buffer of arrays, twin critics that take the action too, three optimizers, and an evaluation env."""

import copy

import gymnasium as gym
import numpy as np
import torch
from torch import nn


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, outputs))


def act(observations):
    mean, log_std = actor(observations).chunk(2, -1)
    normal = torch.distributions.Normal(mean, log_std.clamp(-5, 2).exp())
    action = (raw := normal.rsample()).tanh()
    return 2 * action, (normal.log_prob(raw) - (1 - action**2 + 1e-6).log()).sum(-1)


def values(pair, observations, actions):
    return torch.stack([critic(torch.cat([observations, actions], -1))[:, 0] for critic in pair])


def descend(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


env, test_env, generator = gym.make("Pendulum-v1"), gym.make("Pendulum-v1"), np.random.default_rng()
actor, critics = network(3, 2), nn.ModuleList([network(4, 1), network(4, 1)])
targets, log_alpha = copy.deepcopy(critics), torch.zeros((), requires_grad=True)
for_actor, for_critics = torch.optim.Adam(actor.parameters()), torch.optim.Adam(critics.parameters())
for_alpha = torch.optim.Adam([log_alpha])
memory = np.zeros((100_000, 9), np.float32)
observation, _ = env.reset(seed=1)
for step in range(10_000_000):
    action = env.action_space.sample() if step < 400 else act(torch.tensor(observation))[0].detach().numpy()
    following, reward, terminated, truncated, _ = env.step(action)
    memory[step % len(memory)] = *observation, *action, reward, *following, terminated
    observation = env.reset()[0] if terminated or truncated else following
    if step % 300 == 0:
        seen, done = test_env.reset(seed=1)[0], False
        while not done:
            seen, _, *flags, _ = test_env.step(act(torch.tensor(seen))[0].detach().numpy())
            done = any(flags)
    if step < 400:
        continue
    batch = torch.tensor(memory[generator.integers(min(step, len(memory)), size=64)])
    observations, actions, rewards, followings, dones = batch.split([3, 1, 1, 3, 1], 1)
    with torch.no_grad():
        chosen, log_prob = act(followings)
        soft = values(targets, followings, chosen).min(0).values - log_alpha.exp() * log_prob
        wanted = rewards[:, 0] + 0.99 * (1 - dones[:, 0]) * soft
    descend(for_critics, (values(critics, observations, actions) - wanted).square().mean())
    chosen, log_prob = act(observations)
    descend(
        for_actor, (log_alpha.exp().detach() * log_prob - values(critics, observations, chosen).min(0).values).mean()
    )
    descend(for_alpha, -(log_alpha * (log_prob.detach() - 1)).mean())
    for own, source in zip(targets.parameters(), critics.parameters(), strict=True):
        own.data.lerp_(source.data, 0.005)
