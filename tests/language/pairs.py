"""The smallest GRPO: a model of pairs of tokens, prompts of one token, and batches with an axis for the group."""

import copy
import sys

import torch
from torch import nn

has = set(sys.argv).__contains__


def counts_up(texts):
    return (texts.diff() % 16 == 1).float().mean(-1)


def write(choose):
    texts = torch.randperm(16)[:4, None, None].expand(4, 8, 1)
    with torch.no_grad():
        for _ in range(5):
            texts = torch.cat([texts, choose(head(body(texts[..., -1])))[..., None]], -1)
    return texts


def chances(logits, texts):
    return logits.log_softmax(-1).gather(-1, texts[..., 1:, None])[..., 0]


body, head, critic = nn.Sequential(nn.Embedding(16, 16), nn.Tanh()), nn.Linear(16, 16), nn.Linear(16, 1)
if has("one-table"):
    body, head = nn.Embedding(16, 16), nn.Sequential()
reference = copy.deepcopy(nn.Sequential(body, head)).requires_grad_(False)
optimizer = torch.optim.Adam(nn.ModuleList([body, head, critic]).parameters(), 1e-3)
for _ in range(100):
    texts = write(lambda logits: torch.distributions.Categorical(logits=logits).sample())
    rewards = (counts_up(texts) == 1).float() if has("right-or-wrong") else counts_up(texts)
    advantages = (rewards - rewards.mean(0 if has("across-prompts") else 1, keepdim=True))[..., None]
    states = body(texts[..., :-1])
    new = chances(head(states), texts)
    loss = 0.1 * (new - chances(reference(texts[..., :-1]), texts)).square().mean()
    if has("critic"):
        errors = rewards[..., None] - critic(states)[..., 0]
        advantages, loss = ((errors - errors.mean()) / errors.std()).detach(), loss + errors.square().mean()
    optimizer.zero_grad()
    (loss - (advantages * new).mean()).backward()
    optimizer.step()
    if has("evaluates"):
        print(counts_up(write(lambda logits: logits.argmax(-1))).mean())
