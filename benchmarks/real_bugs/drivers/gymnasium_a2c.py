"""A one-step actor-critic on Gymnasium's vector envs, which spend a step on each reset."""

import argparse

import gymnasium
import numpy as np
import torch
from torch import nn

print("using", gymnasium.__file__)
parser = argparse.ArgumentParser()
parser.add_argument("--normalise", action="store_true", help="the rewards")
args = parser.parse_args()

torch.manual_seed(1)
envs = gymnasium.make_vec("CartPole-v1", 4, vectorization_mode="sync")
if args.normalise:
    envs = gymnasium.wrappers.vector.NormalizeReward(envs)
actor, critic = (nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, outputs)) for outputs in (2, 1))
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], 1e-3)

observations, ended = envs.reset(seed=1)[0], np.zeros(4, bool)
for _ in range(1000):
    steps = []
    for _ in range(32):
        with torch.no_grad():
            actions = torch.distributions.Categorical(logits=actor(torch.tensor(observations))).sample().numpy()
        following, rewards, terminated, truncated, _ = envs.step(actions)
        columns = (observations, actions, rewards.astype(np.float32), following, terminated)
        steps.append([column[~ended] for column in columns])
        observations, ended = following, terminated | truncated
    seen, taken, earned, reached, is_last = (
        torch.tensor(np.concatenate(column)) for column in zip(*steps, strict=True)
    )
    errors = earned + 0.99 * critic(reached)[:, 0].detach() * ~is_last - critic(seen)[:, 0]
    chances = torch.distributions.Categorical(logits=actor(seen)).log_prob(taken)
    optimizer.zero_grad()
    (errors.square() - errors.detach() * chances).mean().backward()
    optimizer.step()
