"""PPO with random network distillation: a normalised bonus, and a second value for it that runs on across episodes."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

ENVS, STEPS = 4, 64


def network(outputs):
    return nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, outputs))


def advantages_of(rewards, values, followings, bootstraps, goes_on):
    advantages = rewards + 0.99 * bootstraps * followings - values
    for t in reversed(range(STEPS - 1)):
        advantages[t] += 0.99 * 0.95 * goes_on[t] * advantages[t + 1]
    return advantages


def critic(observations):
    return torch.cat([for_rewards(observations), for_bonuses(observations)], -1).unbind(-1)


envs = gym.make_vec("CartPole-v1", ENVS, vectorization_mode="sync", vector_kwargs={"autoreset_mode": "SameStep"})
actor, for_rewards, for_bonuses, predictor = network(2), network(1), network(1), network(16)
features = network(16).requires_grad_(False)
optimizer = torch.optim.Adam(nn.ModuleList([actor, for_rewards, for_bonuses, predictor]).parameters(), 3e-4)
spread = gym.wrappers.utils.RunningMeanStd()
observation, _ = envs.reset(seed=1)
while True:
    steps = []
    with torch.no_grad():
        for _ in range(STEPS):
            policy = torch.distributions.Categorical(logits=actor(torch.tensor(observation)))
            action = policy.sample()
            following, reward, terminated, truncated, info = envs.step(action.numpy())
            reached = following.copy()
            for env in np.flatnonzero(terminated | truncated):
                reached[env] = info["final_obs"][env]
            steps.append((observation, action, policy.log_prob(action), reward, reached, terminated, truncated))
            observation = following
        columns = (torch.tensor(np.stack(column), dtype=torch.float32) for column in zip(*steps, strict=True))
        seen, actions, log_probs, rewards, reached, terminated, truncated = columns
        done, always = torch.maximum(terminated, truncated), torch.ones(STEPS, ENVS)
        bonuses = (predictor(reached) - features(reached)).square().sum(-1)
        spread.update(bonuses.flatten().numpy())
        bonuses /= float(spread.var) ** 0.5
        (values, bonus_values), (followings, bonus_followings) = critic(seen), critic(reached)
        outer = advantages_of(rewards, values, followings, 1 - terminated, 1 - done)
        inner = advantages_of(bonuses, bonus_values, bonus_followings, always, always)
    batch = seen, actions, log_probs, 2 * outer + inner, outer + values, inner + bonus_values, reached
    for _ in range(4):
        for chosen in torch.randperm(STEPS * ENVS).chunk(2):
            states, taken, before, advantage, target, bonus_target, after = (x.flatten(0, 1)[chosen] for x in batch)
            ratio = (torch.distributions.Categorical(logits=actor(states)).log_prob(taken) - before).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            loss = torch.max(-advantage * ratio, -advantage * ratio.clamp(0.8, 1.2)).mean()
            value, bonus_value = critic(states)
            loss += (value - target).square().mean() + (bonus_value - bonus_target).square().mean()
            loss += (predictor(after) - features(after)).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
