"""A policy gradient with a learnt baseline: returns normalised by episode, and a reward of the script's own."""

import gymnasium as gym
import torch
from torch import nn

env = gym.make("MountainCarContinuous-v0")
trunk, mean, spread, critic = nn.Linear(2, 32), nn.Linear(32, 1), nn.Linear(32, 1), nn.Linear(32, 1)
optimizer = torch.optim.RMSprop(nn.ModuleList([trunk, mean, spread, critic]).parameters(), 1e-4)
for episode in range(100_000):
    (state, _), done, steps = env.reset(seed=episode), False, []
    while not done:
        features = trunk(torch.tensor(state)).tanh()
        choice = torch.distributions.Normal(mean(features), nn.functional.softplus(spread(features)))
        action = choice.sample()
        state, reward, terminated, truncated, _ = env.step(action.numpy())
        done = terminated or truncated
        steps.append((choice.log_prob(action), choice.entropy(), critic(features), reward + float(state[0])))
    returns, total = [], 0
    for *_, reward in reversed(steps):
        total = reward + 0.98 * total
        returns.insert(0, total)
    returns = torch.tensor(returns)
    returns = (returns - returns.mean()) / returns.std()
    loss = 0
    for (log_prob, entropy, value, _), total in zip(steps, returns, strict=True):
        loss += -log_prob * (total - value.item()) - 0.01 * entropy + nn.functional.smooth_l1_loss(value, total[None])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
