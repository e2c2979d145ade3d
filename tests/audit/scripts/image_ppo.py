"""PPO on eight envs of 84x84x4 images, with the network that is usual for Atari."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

ENVS, STEPS = 8, 128


class Screen(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 255, (4, 84, 84), np.uint8), gym.spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.picture = self.np_random.integers(0, 256, (4, 84, 84), np.uint8)
        return self.picture, {}

    def step(self, action):
        return self.picture, float(action == 1), self.np_random.random() < 0.01, False, {}


def agent(pictures):
    features = trunk(pictures / 255)
    return torch.distributions.Categorical(logits=actor(features)), critic(features)[:, 0]


envs = gym.vector.SyncVectorEnv([lambda: gym.wrappers.TimeLimit(Screen(), 200)] * ENVS, autoreset_mode="SameStep")
convolutions = [nn.Conv2d(4, 32, 8, 4), nn.ReLU(), nn.Conv2d(32, 64, 4, 2), nn.ReLU(), nn.Conv2d(64, 64, 3), nn.ReLU()]
trunk = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(3136, 512), nn.ReLU())
actor, critic = nn.Linear(512, 6), nn.Linear(512, 1)
optimizer = torch.optim.Adam(nn.ModuleList([trunk, actor, critic]).parameters(), 2.5e-4)
pictures = torch.zeros(STEPS, ENVS, 4, 84, 84)
picture, _ = envs.reset(seed=1)
while True:
    actions, log_probs, rewards, dones, values, advantages = torch.zeros(6, STEPS, ENVS)
    with torch.no_grad():
        for t in range(STEPS):
            pictures[t] = torch.as_tensor(picture)
            policy, values[t] = agent(pictures[t])
            action = policy.sample()
            actions[t], log_probs[t] = action, policy.log_prob(action)
            picture, reward, terminated, truncated, info = envs.step(action.numpy())
            rewards[t], dones[t] = torch.as_tensor(reward), torch.as_tensor(terminated | truncated)
            for env in np.flatnonzero(truncated & ~terminated):
                rewards[t, env] += 0.99 * agent(torch.as_tensor(info["final_obs"][env])[None])[1][0]
        following, running = agent(torch.as_tensor(picture))[1], 0
        for t in reversed(range(STEPS)):
            delta = rewards[t] + 0.99 * following * (1 - dones[t]) - values[t]
            advantages[t] = running = delta + 0.99 * 0.95 * (1 - dones[t]) * running
            following = values[t]
    batch = [x.flatten(0, 1) for x in (pictures, actions, log_probs, advantages, advantages + values)]
    for _ in range(4):
        for chosen in torch.randperm(STEPS * ENVS).chunk(4):
            seen, taken, before, advantage, target = (x[chosen] for x in batch)
            policy, value = agent(seen)
            ratio = (policy.log_prob(taken) - before).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            loss = torch.max(-advantage * ratio, -advantage * ratio.clamp(0.9, 1.1)).mean()
            optimizer.zero_grad()
            (loss - 0.01 * policy.entropy().mean() + 0.25 * (value - target).square().mean()).backward()
            optimizer.step()
