"""REINFORCE: a graph for each step, no value function, and returns normalised over a few episodes."""

import gymnasium as gym
import torch
from torch import nn

EPISODES = 3

env = gym.make("CartPole-v1")
policy = nn.Sequential(nn.Linear(4, 32), nn.Dropout(0.2), nn.ReLU(), nn.Linear(32, 2), nn.Softmax(-1))
optimizer = torch.optim.Adam(policy.parameters(), 1e-2)
while True:
    log_probs, rewards, ends = [], [], []
    for _ in range(EPISODES):
        (state, _), done = env.reset(), False
        while not done:
            choice = torch.distributions.Categorical(policy(torch.from_numpy(state)[None]))
            action = choice.sample()
            state, reward, terminated, truncated, _ = env.step(action.item())
            done = terminated or truncated
            log_probs.append(choice.log_prob(action))
            rewards.append(reward)
            ends.append(done)
    returns, total = [], 0
    for reward, end in zip(rewards[::-1], ends[::-1], strict=True):
        total = reward + 0.9 * total * (not end)
        returns.insert(0, total)
    returns = torch.tensor(returns)
    returns = (returns - returns.mean()) / (returns.std() + 1e-8)
    loss = torch.cat([-log_prob * weight for log_prob, weight in zip(log_probs, returns, strict=True)]).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
