"""REINFORCE on a batch of whole episodes, whose returns are normalised inside the loss."""

import gymnasium as gym
import torch
from torch import nn

env = gym.make("CartPole-v1", max_episode_steps=200)
policy = nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 2))
optimizer = torch.optim.Adam(policy.parameters(), 1e-2)
while True:
    batch = []
    while len(batch) < 300:
        (state, _), done, episode = env.reset(), False, []
        while not done:
            with torch.no_grad():
                action = torch.multinomial(policy(torch.tensor(state)).softmax(0), 1)
            following, reward, terminated, truncated, _ = env.step(action.item())
            episode.append((torch.tensor(state), action, reward))
            state, done = following, terminated or truncated
        total = 0.0
        for seen, taken, reward in reversed(episode):
            total = reward + 0.99 * total
            batch.append((seen, taken, torch.tensor([total])))
    states, actions, returns = map(torch.stack, zip(*batch, strict=True))
    log_probs = policy(states).log_softmax(1).gather(1, actions)
    optimizer.zero_grad()
    (-log_probs * (returns - returns.mean()) / (returns.std() + 1e-8)).mean().backward()
    optimizer.step()
