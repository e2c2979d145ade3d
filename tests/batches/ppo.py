"""PPO on a batch of points. `bug` is `leak`, for no mask on the advantages, or `reset-value`, for a wrong bootstrap."""

import argparse
import os
import time

import torch
from points import Batched
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--rows", type=int, default=16)
parser.add_argument("--rounds", type=int, default=30)
parser.add_argument("--resets", default="same")
parser.add_argument("--bug")
settings = parser.parse_args()
HORIZON, GAMMA, LAMBDA = 24, 0.99, 0.95

torch.manual_seed(int(os.environ.get("RL_HARNESS_SEED", 0)))
torch.set_num_threads(1)
actor, critic = agent = nn.ModuleList(nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, n)) for n in (2, 1))
optimizer = torch.optim.Adam(agent.parameters(), 1e-2)
env = Batched(settings.rows, settings.resets)


def policy(observations):
    return torch.distributions.Normal(actor(observations), 0.5)


def value(observations):
    return critic(observations)[..., 0]


def collect(now, resetting):
    steps = []
    for _ in range(HORIZON):
        actions = policy(now).sample()
        observations, rewards, terminated, truncated, info = env.step(actions)
        following = observations["policy"]
        final, ended = info.get("before_reset", following), terminated | truncated
        if settings.resets == "asked" and ended.any():
            following = env.reset(options={"env_idx": ended.nonzero()[:, 0]})[0]["policy"]
        targets = rewards + GAMMA * value(following if settings.bug == "reset-value" else final) * ~terminated
        steps.append((now, actions, policy(now).log_prob(actions).sum(-1), value(now), targets, ended, ~resetting))
        now, resetting = following, ended & (settings.resets == "next")
    return now, resetting, map(torch.stack, zip(*steps, strict=True))


began = time.process_time()
now, resetting = env.reset()[0]["policy"], torch.zeros(settings.rows, dtype=torch.bool)
for _ in range(settings.rounds):
    with torch.no_grad():
        now, resetting, (seen, actions, old, values, targets, ended, real) = collect(now, resetting)
        advantages = targets - values
        for t in reversed(range(HORIZON - 1)):
            advantages[t] += GAMMA * LAMBDA * advantages[t + 1] * (1 if settings.bug == "leak" else ~ended[t])
    for _ in range(4):
        ratio = (policy(seen).log_prob(actions).sum(-1) - old).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
        loss = (((value(seen) - advantages - values).square() - gain) * real).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
print("weights", sum(weight.sum().item() for weight in agent.parameters()))
print("seconds", time.process_time() - began)
