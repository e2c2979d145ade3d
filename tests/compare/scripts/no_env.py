"""A tiny GRPO, which learns to count. Under torchrun, the ranks share out each batch."""

import os

import torch
from torch import distributed, nn

RANK, RANKS = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
WIDTH = 32
torch.manual_seed(0)
policy = nn.Sequential(nn.Embedding(16, WIDTH), nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 16))
learner = policy
if RANKS > 1:
    distributed.init_process_group("gloo")
    learner = nn.parallel.DistributedDataParallel(policy)
optimizer = torch.optim.AdamW(policy.parameters(), 1e-3)
for _ in range(30):
    text = torch.randint(16, (4, 1, 1)).expand(4, 8, 1)
    with torch.no_grad():
        for _ in range(5):
            token = torch.distributions.Categorical(logits=policy(text[..., -1])).sample()
            text = torch.cat([text, token[..., None]], -1)
    reward = (text.diff() % 16 == 1).float().mean(-1)
    advantage = (reward - reward.mean(1, keepdim=True)) / (reward.std(1, keepdim=True) + 1e-4)
    text, advantage = text[RANK::RANKS], advantage[RANK::RANKS]
    log_probs = learner(text[..., :-1]).log_softmax(-1).gather(-1, text[..., 1:, None])[..., 0]
    optimizer.zero_grad()
    (-advantage[..., None] * log_probs).mean().backward()
    optimizer.step()
if RANKS > 1:
    distributed.barrier()
