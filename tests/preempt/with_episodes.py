"""A recurrent PPO in one file, whose episodes outlast its rollouts. It rightly saves nothing of the running episodes.

The arguments name what a start leaves unloaded: `kl`, `entropy`, `returns` or `alpha`. With `tuned`, that is a
tensor that follows a gradient by hand, as SAC's temperature may.
"""

import os
import sys
import time

import gymnasium
import torch
from torch import nn

ENVS, STEPS, ITERATIONS = 4, 32, 3000


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.memory, self.heads = nn.GRUCell(3, 16), nn.Linear(16, 2)

    def forward(self, observations, hidden):
        hidden = self.memory(observations, hidden)
        mean, value = self.heads(hidden).unbind(1)
        return torch.distributions.Normal(mean, 1.0), value, hidden


def make():
    wrappers = gymnasium.wrappers
    return wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(gymnasium.make("Pendulum-v1")))


torch.manual_seed(1)
envs, agent = gymnasium.vector.SyncVectorEnv([make] * ENVS), Agent()
optimizer = torch.optim.Adam(agent.parameters(), 3e-4)
log_alpha = torch.zeros(1, requires_grad=True)
done, kl_weight, entropy_weight, best, began = 0, 0.2, 0.05, -1e9, time.time()
if os.path.exists("last.pt"):
    saved = torch.load("last.pt", weights_only=False)
    agent.load_state_dict(saved["agent"])
    optimizer.load_state_dict(saved["optimizer"])
    done = saved["done"]
    kl_weight = kl_weight if "kl" in sys.argv else saved["kl"]
    entropy_weight = entropy_weight if "entropy" in sys.argv else saved["entropy"]
    log_alpha.data = log_alpha.data if "alpha" in sys.argv else saved["alpha"]
    for env, statistics in zip(envs.envs, saved["returns"], strict=True):
        env.return_rms = env.return_rms if "returns" in sys.argv else statistics

seen, hidden = torch.tensor(envs.reset(seed=done)[0]), torch.zeros(ENVS, 16)
for iteration in range(done + 1, ITERATIONS + 1):
    rollout = []
    for _ in range(STEPS):
        with torch.no_grad():
            policy, value, next_hidden = agent(seen, hidden)
        action = policy.sample()
        observation, reward, terminated, truncated, info = envs.step(action[:, None].numpy())
        rollout.append((seen, hidden, action, policy.log_prob(action), torch.tensor(reward).float() - value))
        seen, hidden = torch.tensor(observation), next_hidden * torch.tensor(~(terminated | truncated))[:, None]
        best = max(best, info["episode"]["r"].mean()) if "episode" in info else best
    columns = [torch.cat(column) for column in zip(*rollout, strict=True)]
    for rows in torch.randperm(ENVS * STEPS).repeat(3).split(64):
        inputs, states, actions, old, advantages = (column[rows] for column in columns)
        policy, values, _ = agent(inputs, states)
        shift = policy.log_prob(actions) - old
        kl = (shift.exp() - 1 - shift).mean()
        gain = (shift.exp() * advantages).mean() - entropy_weight * policy.log_prob(actions).mean()
        if "tuned" in sys.argv:
            gain = gain - 0.1 * log_alpha.exp().item() * policy.log_prob(actions).mean()
            [slope] = torch.autograd.grad(-(log_alpha * (policy.log_prob(actions).detach() - 1)).mean(), log_alpha)
            log_alpha.data -= 3e-3 * slope
        optimizer.zero_grad()
        (kl_weight * kl - gain + values.square().mean()).backward()
        optimizer.step()
    kl_weight, entropy_weight = max(kl_weight * (1.5 if kl > 0.01 else 1 / 1.5), 1e-3), entropy_weight * 0.99
    if iteration % 4 == 0:
        saved = {
            "agent": agent.state_dict(),
            "optimizer": optimizer.state_dict(),
            "done": iteration,
            "alpha": log_alpha.data,
        }
        saved |= {"kl": kl_weight, "entropy": entropy_weight, "returns": [env.return_rms for env in envs.envs]}
        torch.save(saved, "last.tmp")
        os.replace("last.tmp", "last.pt")
