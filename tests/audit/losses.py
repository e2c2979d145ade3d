"""Small losses, and what the learner tap finds in each, as JSON. It patches torch, so it runs by itself."""

import json

import torch
from torch import nn

from faulty_envs.probes.taps.learner import gradients
from faulty_envs.probes.taps.learner.samples import Samples

torch.manual_seed(0)
BATCH = 12
policy, value, spread = nn.Linear(4, 3), nn.Linear(4, 1), nn.Linear(4, 1)
seen, actions, weights = torch.randn(BATCH, 4), torch.randint(3, (BATCH, 1)), torch.randn(BATCH)
counts = torch.arange(BATCH) < 9


def log_probs(axis=1):
    return policy(seen).log_softmax(axis).gather(1, actions)[:, 0]


def log_ratio():
    """It is 0.1 for the samples that count, and 3 for padding."""
    new = log_probs()
    return new - (new.detach() - torch.where(counts, 0.1, 3.0))


def clipped(ratio):
    return torch.min(ratio * weights, ratio.clamp(0.8, 1.2) * weights)[counts]


def of_probabilities():
    new = policy(seen).softmax(1).gather(1, actions)[:, 0]
    return clipped(new / (new.detach() / torch.tensor(0.1).exp()))


def clipped_in_logs():
    difference = log_ratio()
    return torch.min(difference.exp() * weights, difference.clamp(-0.22, 0.18).exp() * weights)[counts]


def dueling(*axis):
    advantages = policy(seen)
    return (value(seen) + advantages - advantages.mean(*axis)).gather(1, actions).square()


def on_pairs():
    values = value(seen)
    return (values - values.T).sigmoid()


LOSSES = {
    "clipped": lambda: clipped(log_ratio().exp()),
    "of probabilities": of_probabilities,
    "clipped in logs": clipped_in_logs,
    "unclipped": lambda: (log_ratio().exp() * weights)[counts],
    "noise times a spread": lambda: (spread(seen) - 1).exp().clamp(0.1, 2) * torch.randn(BATCH, 1),
    "plain": lambda: log_probs() * weights,
    "row times column": lambda: log_probs() * weights[:, None],
    "column less row": lambda: (value(seen) - weights).square(),
    "on pairs": on_pairs,
    "softmax over the batch": lambda: log_probs(axis=0) * weights,
    "dueling": lambda: dueling(1, True),
    "dueling over the batch": dueling,
    "undetached advantage": lambda: log_probs() * (weights - value(seen)[:, 0]),
}


def read(call):
    loss = Samples(in_detail=True).read(call)
    ratio, mixing = loss.arrays().get("ratio"), loss.facts()["mixing"]
    ratios = [] if ratio is None else sorted({round(number, 3) for number in ratio[:, 0].tolist()})
    findings.append({"ratios": ratios, "mixing": [each["kind"] for each in mixing]})


findings = []
gradients.asked.subscribe(read)
for terms in LOSSES.values():
    terms().mean().backward()
print(json.dumps(dict(zip(LOSSES, findings, strict=True))))
