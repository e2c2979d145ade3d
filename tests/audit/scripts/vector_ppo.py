"""PPO in one file: a sync vector env that resets in the same step, two networks, and normalised advantages."""

import os

import gymnasium as gym
import numpy as np
import torch
from torch import nn

SEED, ENVS, STEPS, GAMMA, LAMBDA = int(os.environ.get("RL_HARNESS_SEED", 0)), 4, 128, 0.99, 0.95
torch.manual_seed(SEED)


def network(outputs):
    return nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs))


def make():
    return gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1"))


envs = gym.vector.SyncVectorEnv([make] * ENVS, autoreset_mode="SameStep")
actor, critic = network(2), network(1)
weights = [*actor.parameters(), *critic.parameters()]
optimizer = torch.optim.Adam(weights, 3e-4)
observation, _ = envs.reset(seed=SEED)

for _ in range(20_000):
    observations = torch.zeros(STEPS, ENVS, 4)
    actions, log_probs, rewards, dones, values, advantages = torch.zeros(6, STEPS, ENVS)
    with torch.no_grad():
        for t in range(STEPS):
            observations[t] = torch.as_tensor(observation)
            policy = torch.distributions.Categorical(logits=actor(observations[t]))
            action = policy.sample()
            actions[t], log_probs[t], values[t] = action, policy.log_prob(action), critic(observations[t])[:, 0]
            observation, reward, terminated, truncated, info = envs.step(action.numpy())
            rewards[t], dones[t] = torch.as_tensor(reward), torch.as_tensor(terminated | truncated)
            for env in np.flatnonzero(truncated & ~terminated):
                rewards[t, env] += GAMMA * critic(torch.as_tensor(info["final_obs"][env]))[0]
        following, running = critic(torch.as_tensor(observation))[:, 0], 0
        for t in reversed(range(STEPS)):
            delta = rewards[t] + GAMMA * following * (1 - dones[t]) - values[t]
            advantages[t] = running = delta + GAMMA * LAMBDA * (1 - dones[t]) * running
            following = values[t]
        returns = advantages + values
    batch = [x.flatten(0, 1) for x in (observations, actions, log_probs, advantages, returns)]
    for _ in range(4):
        for chosen in torch.randperm(STEPS * ENVS).chunk(4):
            seen, taken, before, advantage, target = (x[chosen] for x in batch)
            policy = torch.distributions.Categorical(logits=actor(seen))
            ratio = (policy.log_prob(taken) - before).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            policy_loss = torch.max(-advantage * ratio, -advantage * ratio.clamp(0.8, 1.2)).mean()
            value_loss = 0.5 * ((critic(seen).view(-1) - target) ** 2).mean()
            optimizer.zero_grad()
            (policy_loss - 0.01 * policy.entropy().mean() + 0.5 * value_loss).backward()
            nn.utils.clip_grad_norm_(weights, 0.5)
            optimizer.step()
