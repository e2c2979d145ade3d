"""A one-step actor-critic on vector envs with `NormalizeObservation`, whose statistics it saves with the weights."""

from pathlib import Path

import gymnasium
import numpy as np
import torch
from torch import nn

CHECKPOINT = Path("checkpoint.pt")
torch.manual_seed(1)
envs = gymnasium.wrappers.vector.NormalizeObservation(gymnasium.make_vec("CartPole-v1", 4, vectorization_mode="sync"))
actor, critic = (nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, outputs)) for outputs in (2, 1))
networks = nn.ModuleList([actor, critic])
optimizer = torch.optim.Adam(networks.parameters(), 1e-3)
updates = 0
if CHECKPOINT.exists():
    weights, moments, envs.obs_rms, updates = torch.load(CHECKPOINT, weights_only=False)
    networks.load_state_dict(weights)
    optimizer.load_state_dict(moments)

observations, ended = envs.reset(seed=1)[0], np.zeros(4, bool)
while updates < 2000:
    steps = []
    for _ in range(32):
        with torch.no_grad():
            actions = torch.distributions.Categorical(logits=actor(torch.tensor(observations))).sample().numpy()
        following, rewards, terminated, truncated, _ = envs.step(actions)
        columns = (observations, actions, rewards.astype(np.float32), following, terminated)
        steps.append([column[~ended] for column in columns])  # the step after an end only resets
        observations, ended = following, terminated | truncated
    seen, taken, earned, reached, is_last = (torch.tensor(np.concatenate(part)) for part in zip(*steps, strict=True))
    errors = earned + 0.99 * critic(reached)[:, 0].detach() * ~is_last - critic(seen)[:, 0]
    chances = torch.distributions.Categorical(logits=actor(seen)).log_prob(taken)
    optimizer.zero_grad()
    (errors.square() - errors.detach() * chances).mean().backward()
    optimizer.step()
    updates += 1
    if updates % 20 == 0:
        torch.save((networks.state_dict(), optimizer.state_dict(), envs.obs_rms, updates), "checkpoint.tmp")
        Path("checkpoint.tmp").replace(CHECKPOINT)
