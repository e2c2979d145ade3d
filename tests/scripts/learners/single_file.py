"""PPO with the shape and settings of CleanRL's: 4 envs, rollouts of 128, and 4 epochs of 4 minibatches."""

import gymnasium
import numpy as np
import torch
from ending import STEPS, begin, report
from torch import nn
from torch.distributions import Categorical

ENVS, HORIZON = 4, 128


def tower(outputs):
    return nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs))


np.random.seed(1)
torch.manual_seed(1)
torch.set_num_threads(1)
envs = gymnasium.vector.SyncVectorEnv(
    [lambda: gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("CartPole-v1"))] * ENVS
)
agent = actor, critic = nn.ModuleList([tower(2), tower(1)])
optimizer = torch.optim.Adam(agent.parameters(), 2.5e-4)

began = begin()
now = torch.as_tensor(envs.reset(seed=1)[0])
for _ in range(STEPS // (ENVS * HORIZON)):
    rows = []
    with torch.no_grad():
        for _ in range(HORIZON):
            policy = Categorical(logits=actor(now))
            action = policy.sample()
            following, reward, terminated, truncated, _ = envs.step(action.numpy())
            outcome = torch.as_tensor(np.float32([reward, ~(terminated | truncated)]))
            rows.append((now, action, policy.log_prob(action), critic(now)[:, 0], *outcome))
            now = torch.as_tensor(following)
        ahead, later_value, gains = 0, critic(now)[:, 0], []
        for *_, value, reward, alive in reversed(rows):
            ahead = reward + 0.99 * alive * (later_value + 0.95 * ahead) - value
            later_value = value
            gains.insert(0, ahead)
    seen, actions, old, values, _, _ = map(torch.cat, zip(*rows, strict=True))
    advantages = torch.cat(gains)
    for _ in range(4):
        for batch in np.random.permutation(len(seen)).reshape(4, -1):
            policy, gain = Categorical(logits=actor(seen[batch])), advantages[batch]
            ratio = (policy.log_prob(actions[batch]) - old[batch]).exp()
            scaled = (gain - gain.mean()) / (gain.std() + 1e-8)
            loss = -torch.min(ratio * scaled, ratio.clamp(0.8, 1.2) * scaled).mean() - 0.01 * policy.entropy().mean()
            loss += 0.25 * (critic(seen[batch])[:, 0] - gain - values[batch]).square().mean()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
            optimizer.step()
report(agent, began)
