"""DQN that saves and resumes, with a switch for each way to train faster or in less memory, and for each bug."""

import argparse
import copy
import os
import random
from collections import deque

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

parser = argparse.ArgumentParser()
parser.add_argument("--autocast", choices=["bfloat16", "float16"])
parser.add_argument("--scaler", choices=["plain", "fused"], help="it starts too high, and so skips its first steps")
parser.add_argument("--checkpoint", choices=["reentrant", "not-reentrant"])
parser.add_argument("--compile", metavar="BACKEND")
parser.add_argument("--bug", choices=["endless-rate", "no-mask", "never-clears", "forgets-optimizer"])
parser.add_argument("--steps", type=int, default=1_000_000)
args = parser.parse_args()


class Values(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 32)
        self.rest = nn.Sequential(nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 2))

    def forward(self, states):
        with torch.autocast("cpu", getattr(torch, args.autocast or "bfloat16"), enabled=bool(args.autocast)):
            hidden = self.first(states)
            if args.checkpoint and hidden.requires_grad:
                return checkpoint(self.rest, hidden, use_reentrant=args.checkpoint == "reentrant").float()
            return self.rest(hidden).float()


random.seed(0)
torch.manual_seed(0)
torch.set_num_threads(1)
env = gym.make("CartPole-v1")
q = Values()
target = copy.deepcopy(q)
optimizer = torch.optim.Adam(q.parameters(), 1e-3, fused=args.scaler == "fused")
scaler = torch.amp.GradScaler("cpu", init_scale=2.0**24, enabled=bool(args.scaler))
parts = {"q": q, "target": target, "optimizer": optimizer, "scaler": scaler}
trained = torch.compile(q, backend=args.compile) if args.compile else q
memory, saved_step = deque(maxlen=10_000), 0
if os.path.exists("last.pt"):
    saved, memory, saved_step = torch.load("last.pt", weights_only=False)
    for name, state in saved.items():
        if (name, args.bug) != ("optimizer", "forgets-optimizer"):
            parts[name].load_state_dict(state)

state, _ = env.reset(seed=0)
for step in range(saved_step + 1, args.steps):
    with torch.no_grad():
        action = random.randrange(2) if random.random() < 0.5 else int(q(torch.tensor(state)).argmax())
    following, reward, terminated, truncated, _ = env.step(action)
    memory.append((state, action, reward, following, terminated and args.bug != "no-mask"))
    state = env.reset()[0] if terminated or truncated else following
    if step > 300 and step % 4 == 0:
        columns = (torch.tensor(np.array(x), dtype=torch.float32) for x in zip(*random.sample(memory, 64), strict=True))
        states, actions, rewards, followings, dones = columns
        with torch.no_grad():
            wanted = rewards + 0.99 * (1 - dones) * target(followings).max(1).values
        loss = nn.functional.mse_loss(trained(states).gather(1, actions.long()[:, None]).squeeze(1), wanted)
        if args.bug != "never-clears":
            optimizer.zero_grad()
        if args.bug == "endless-rate" and step > 400:
            optimizer.param_groups[0]["lr"] = float("inf")
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(q.parameters(), 10)
        scaler.step(optimizer)
        scaler.update()
    if step % 50 == 0:
        target.load_state_dict(q.state_dict())
    if step > 300 and step % 100 == 0:
        torch.save(({name: part.state_dict() for name, part in parts.items()}, memory, step), "last.tmp")
        os.replace("last.tmp", "last.pt")
