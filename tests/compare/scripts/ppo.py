"""PPO in one file, with a schedule. `sys.argv` may ask for subprocess envs."""

import sys

import gymnasium as gym
import numpy as np
import torch
from torch import nn

ENVS, STEPS, ROLLOUTS, EPOCHS, GAMMA, LAMBDA, CLIP = 4, 32, 50, 8, 0.99, 0.8, 0.2


def network(outputs):
    return nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs))


def make():
    return gym.make("CartPole-v1")


def main():
    torch.manual_seed(1)
    np.random.seed(1)
    vector = gym.vector.AsyncVectorEnv if "subprocesses" in sys.argv else gym.vector.SyncVectorEnv
    envs = vector([make] * ENVS, autoreset_mode="SameStep")
    actor = network(2)
    critic = network(1)
    weights = [*actor.parameters(), *critic.parameters()]
    optimizer = torch.optim.Adam(weights, 2e-3, eps=1e-5)
    observation, _ = envs.reset(seed=1)
    for rollout in range(ROLLOUTS):
        optimizer.param_groups[0]["lr"] = 2e-3 * (1 - rollout / 1000)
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
        batch = [x.flatten(0, 1) for x in (observations, actions, log_probs, advantages, advantages + values)]
        for _ in range(EPOCHS):
            for chosen in np.random.permutation(STEPS * ENVS).reshape(2, -1):
                seen, taken, before, advantage, target = (x[chosen] for x in batch)
                advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                optimizer.zero_grad()
                for part in torch.arange(len(chosen)).chunk(1):
                    policy = torch.distributions.Categorical(logits=actor(seen[part]))
                    ratio = (policy.log_prob(taken[part]) - before[part]).exp()
                    gains = torch.min(advantage[part] * ratio, advantage[part] * ratio.clamp(1 - CLIP, 1 + CLIP))
                    value_loss = ((critic(seen[part])[:, 0] - target[part]) ** 2).mean()
                    loss = -gains.mean() - 0.01 * policy.entropy().mean() + 0.5 * value_loss
                    (loss * len(part) / len(chosen)).backward()
                nn.utils.clip_grad_norm_(weights, 0.5)
                optimizer.step()
        if rollout == 1_000_000:
            print("never")


if __name__ == "__main__":
    main()
