"""PPO with continuous actions, a shared trunk, running normalisers, and a mask over next-step autoreset's filler."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(3, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh())
        self.mean, self.value, self.log_std = nn.Linear(32, 1), nn.Linear(32, 1), nn.Parameter(torch.zeros(1))

    def forward(self, observation):
        features = self.trunk(torch.as_tensor(observation, dtype=torch.float32))
        return torch.distributions.Normal(self.mean(features), self.log_std.exp()), self.value(features).squeeze(-1)


def collect(envs, agent, observation, ended):
    steps = []
    for _ in range(100):
        policy, value = agent(observation)
        action = policy.sample()
        following, reward, terminated, truncated, _ = envs.step(action.numpy())
        log_prob = policy.log_prob(action).sum(-1)
        steps.append((observation, action, log_prob, value, reward, terminated, terminated | truncated, ~ended))
        observation, ended = following, terminated | truncated
    return (
        [torch.tensor(np.stack(column), dtype=torch.float32) for column in zip(*steps, strict=True)],
        observation,
        ended,
    )


def main():
    envs = gym.make_vec("Pendulum-v1", 3, vectorization_mode="sync")
    envs = gym.wrappers.vector.NormalizeReward(gym.wrappers.vector.NormalizeObservation(envs))
    agent = Agent()
    optimizer = torch.optim.Adam(agent.parameters(), 3e-4)
    observation, ended = envs.reset()[0], np.zeros(3, bool)
    while True:
        with torch.no_grad():
            columns, observation, ended = collect(envs, agent, observation, ended)
            observations, actions, log_probs, values, rewards, terminated, done, valid = columns
            following = torch.cat([values[1:], agent(observation)[1][None]])
            advantages = rewards + 0.97 * following * (1 - terminated) - values
            for t in reversed(range(len(rewards) - 1)):
                advantages[t] += 0.97 * 0.8 * (1 - done[t]) * advantages[t + 1]
        keep = valid > 0
        returns, advantages = (advantages + values)[keep], advantages[keep]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        for _ in range(4):
            policy, value = agent(observations[keep])
            ratio = (policy.log_prob(actions[keep]).sum(-1) - log_probs[keep]).exp()
            loss = -torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages).mean()
            (loss + nn.functional.mse_loss(value, returns)).backward()
            optimizer.step()
            optimizer.zero_grad()


if __name__ == "__main__":
    main()
