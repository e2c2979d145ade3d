"""A2C on five steps of async envs with Dict observations. A time limit is bootstrapped from the step before."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn


class Errand(gym.Env):
    observation_space = gym.spaces.Dict(goal=gym.spaces.Discrete(3), place=gym.spaces.Box(-5, 5, (2,)))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.steps = {"goal": 1, "place": self.np_random.uniform(-1, 1, 2).astype(np.float32)}, 0
        return self.state, {}

    def step(self, action):
        self.steps += 1
        return self.state, float(action), self.np_random.random() < 0.1, self.steps == 30, {"steps": self.steps}


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.goal, self.place, self.heads = nn.Embedding(3, 8), nn.Linear(2, 8), nn.Linear(16, 3)

    def forward(self, observation):
        parts = self.goal(torch.tensor(observation["goal"])), self.place(torch.tensor(observation["place"]))
        output = self.heads(torch.cat(parts, 1).tanh())
        return torch.distributions.Categorical(logits=output[:, :2]), output[:, 2]


if __name__ == "__main__":
    envs, agent = gym.vector.AsyncVectorEnv([Errand] * 2, autoreset_mode="SameStep"), Agent()
    optimizer = torch.optim.RMSprop(agent.parameters(), 7e-4)
    observation, _ = envs.reset(seed=[7, 8])
    for update in range(1_000_000):
        steps = []
        for _ in range(5):
            policy, value = agent(observation)
            action = policy.sample()
            observation, reward, terminated, truncated, info = envs.step(action.numpy())
            reward = torch.tensor(reward).float() + 0.95 * value.detach() * torch.tensor(truncated)
            steps.append((policy.log_prob(action), value, reward, torch.tensor(terminated | truncated)))
        total, loss = agent(observation)[1].detach(), 0
        for log_prob, value, reward, done in reversed(steps):
            total = reward + 0.95 * total * ~done
            loss += (-log_prob * (total - value).detach() + 0.5 * (total - value) ** 2).mean()
        loss.backward()
        if update % 2:  # two rollouts make one update
            optimizer.step()
            optimizer.zero_grad()
