"""PPO on CartPole in one file, as a user might write it. It knows nothing of the harness."""

import argparse

import gymnasium
import numpy as np
import torch
from torch import nn

LEARNING_RATE = 3e-3
GAMMA = 0.99
LAMBDA, CLIP, ENVS, HORIZON, EPOCHS = 0.95, 0.2, 8, 128, 10

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--steps", type=int, default=40_000)
args = parser.parse_args()
torch.manual_seed(args.seed)

envs = gymnasium.vector.SyncVectorEnv(
    [lambda: gymnasium.make("CartPole-v1")] * ENVS, autoreset_mode=gymnasium.vector.AutoresetMode.SAME_STEP
)
actor = nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 2))
critic = nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 1))
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=LEARNING_RATE)

observation = torch.as_tensor(envs.reset(seed=ENVS * args.seed)[0])
for _ in range(args.steps // (ENVS * HORIZON)):
    rollout = []
    with torch.no_grad():
        for _ in range(HORIZON):
            action = torch.multinomial(actor(observation).softmax(-1), 1)
            following, reward, terminated, truncated, _ = envs.step(action[:, 0].numpy())
            alive = np.float32(~(terminated | truncated))
            rollout.append((observation, action, torch.as_tensor(np.float32(reward)), torch.as_tensor(alive)))
            observation = torch.as_tensor(following)
        seen, actions, rewards, alive = map(torch.stack, zip(*rollout, strict=True))
        old_log_chances = actor(seen).log_softmax(-1).gather(-1, actions)[..., 0]
        values = critic(torch.cat([seen, observation[None]]))[..., 0]
        advantages, ahead = torch.zeros_like(rewards), 0
        for t in reversed(range(HORIZON)):
            surprise = 0.05 * rewards[t] + GAMMA * alive[t] * values[t + 1] - values[t]
            advantages[t] = ahead = surprise + GAMMA * LAMBDA * alive[t] * ahead
        targets = advantages + values[:-1]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

    for _ in range(EPOCHS):
        ratio = (actor(seen).log_softmax(-1).gather(-1, actions)[..., 0] - old_log_chances).exp()
        policy_loss = -torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
        value_loss = (critic(seen)[..., 0] - targets).square().mean()
        optimizer.zero_grad()
        (policy_loss + value_loss).backward()
        optimizer.step()
envs.close()
