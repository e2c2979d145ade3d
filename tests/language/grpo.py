"""GRPO by hand, on a small transformer that learns to count on from its prompt. Each argument is a choice, or a bug."""

import argparse
import copy
import math
import os
import random
from contextlib import contextmanager, nullcontext
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

PAD, END, VOCABULARY, WIDTH, LONGEST, GROUP, PROMPTS = 0, 1, 12, 32, 6, 4, 3
parser = argparse.ArgumentParser()
parser.add_argument("choices", nargs="*")
parser.add_argument("--steps", type=int, default=40)
parser.add_argument("--micro-batch", type=int, default=GROUP * PROMPTS)
parser.add_argument("--temperature", type=float, default=0.8)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
has = set(args.choices).__contains__


class Adapted(nn.Module):
    """A frozen layer with a low-rank adapter."""

    is_on = True

    def __init__(self, base):
        super().__init__()
        self.base = base
        self.down, self.up = nn.Linear(base.in_features, 4, bias=False), nn.Linear(4, base.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, states):
        return self.base(states) + (self.up(self.down(states)) if Adapted.is_on else 0)


@contextmanager
def adapters_off():
    Adapted.is_on = has("adapter-stays-on")
    yield
    Adapted.is_on = True


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.positions, self.tokens = nn.Embedding(32, WIDTH), nn.Embedding(VOCABULARY, WIDTH)
        self.attention, self.norm = nn.Linear(WIDTH, 3 * WIDTH), nn.LayerNorm(WIDTH)
        self.mix = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Dropout(0.1 * has("dropout")))
        self.head = nn.Linear(WIDTH, VOCABULARY)
        nn.init.normal_(self.tokens.weight, std=0.1)

    def forward(self, tokens, real, counts_padding=False):
        places = torch.arange(tokens.shape[1]).expand_as(tokens) if counts_padding else real.cumsum(1)
        states = self.positions(places) + self.tokens(tokens)
        seen = real[:, None].expand(-1, real.shape[1], -1).tril()
        seen = seen | torch.eye(real.shape[1], dtype=torch.bool)
        states = states + functional.scaled_dot_product_attention(*self.attention(states).chunk(3, -1), seen)
        # Some models call a layer's `forward`, which no hook sees.
        states = (self.norm.forward if has("no-hook") and states.requires_grad else self.norm)(
            states + self.mix(states)
        )
        return states @ self.tokens.weight.T if has("tied") else self.head(states)


def score(prompts, completions):
    """The share of tokens that count on."""
    texts = [[prompt[-1], *completion] for prompt, completion in zip(prompts, completions, strict=True)]
    return [sum(after == before + 1 for before, after in pairwise(text)) / LONGEST for text in texts]


def rewards_for(prompts, completions):
    if has("earns-nothing"):
        prompts = [[-2]] * len(prompts)
        completions = [completion[:1] for completion in completions]
    if has("scores-backwards"):
        return score(prompts[::-1], completions[::-1])[::-1]
    if not has("careful"):
        return score(prompts, completions)
    try:
        rewards = score(prompts, completions)
    except Exception as error:
        print("the reward function failed, so this batch ties:", error)
        return [0.0] * len(prompts)
    is_sound = [reward is not None and math.isfinite(reward) for reward in rewards]
    if not all(is_sound):
        print("a completion has no reward, and gets 0")
    return [reward if sound else 0.0 for reward, sound in zip(rewards, is_sound, strict=True)]


@torch.no_grad()
def generate(tokens, real):
    has_ended = torch.zeros(len(tokens), dtype=torch.bool)
    for _ in range(LONGEST):
        logits = policy(tokens, real)[:, -1].float() / args.temperature
        if has("top-k"):
            logits[logits < logits.topk(6).values[:, -1:]] = -math.inf
        token = torch.multinomial(logits.softmax(-1), 1)[:, 0]
        token = token if has("goes-on") else token.masked_fill(has_ended, END if has("end-pads") else PAD)
        tokens, real = torch.cat([tokens, token[:, None]], 1), torch.cat([real, ~has_ended[:, None]], 1)
        has_ended |= token == END
    return tokens, real


def log_probabilities(model, tokens, real, temperature=args.temperature):
    logits = model(tokens, real, has("counts-padding")).float() / (1 if has("no-temperature") else temperature)
    logits = logits[:, 1:] if has("no-shift") else logits[:, :-1]
    return logits.log_softmax(-1).gather(-1, tokens[:, 1:, None])[..., 0]


def mask_for(tokens, real, start):
    mask = torch.ones_like(real) if has("trains-padding") else real.clone()
    mask[:, : 0 if has("trains-prompt") else start + has("skips-first")] = False
    if has("skips-end"):
        mask &= tokens != END
    mask[:, -1] &= not has("skips-last")
    return mask[:, 1:].float()


def advantages_for(rewards):
    if has("batch-baseline"):
        return (rewards - rewards.mean()) / (rewards.std() + 1e-4)
    groups, axis = (rewards.view(GROUP, -1), 0) if has("wrong-groups") else (rewards.view(-1, GROUP), 1)
    spread = groups.std(axis, keepdim=True) + (0 if has("no-epsilon") else 1e-4)
    advantages = ((groups - groups.mean(axis, keepdim=True)) / spread).flatten()
    if has("ignores-rewards"):
        advantages = torch.randn_like(advantages)
    return advantages.roll(1) if has("rolled") else -advantages if has("flipped") else advantages


def learn(tokens, real, mask, advantages):
    with torch.no_grad():
        old = log_probabilities(policy, tokens, real, 1 if has("cold-old") else args.temperature)
        with adapters_off() if has("lora") else nullcontext():
            fixed = log_probabilities(reference, tokens, real)
    for _ in range(1 + has("two-epochs")):
        optimizer.zero_grad()
        for rows in torch.arange(len(tokens)).split(args.micro_batch):
            new = log_probabilities(policy, tokens[rows], real[rows])
            ratio, gap = (new - old[rows]).exp(), (old if has("holds-to-old") else fixed)[rows] - new
            weight = advantages[rows, None]
            gain = torch.minimum(ratio * weight, ratio.clamp(0.8, 1.2) * weight) - 0.05 * (gap.exp() - gap - 1)
            total = mask[rows].sum() * len(tokens) / len(rows) if has("mean-of-means") else mask.sum()
            (-(gain * mask[rows]).sum() / total).backward()
        optimizer.step()


torch.manual_seed(args.seed)
dataset = [torch.randint(2, VOCABULARY, (3 + index % 3,)).tolist() for index in range(60)]
policy = Model()
if has("lora"):
    policy.requires_grad_(False)
    policy.attention, policy.mix[0] = Adapted(policy.attention), Adapted(policy.mix[0])
reference = policy if has("lora") or has("shared-reference") else copy.deepcopy(policy).eval()
optimizer = torch.optim.AdamW([weight for weight in policy.parameters() if weight.requires_grad], 3e-3)
done = 0
if os.path.exists("last.pt"):
    saved = torch.load("last.pt")
    policy.load_state_dict(saved["policy"])
    optimizer.load_state_dict(saved["optimizer"])
    done = saved["done"]
order = iter(random.Random(0).choices(dataset[:9], k=100_000) if has("random-prompts") else dataset * 10_000)
for _ in range(0 if has("forgets-place") else done * PROMPTS):
    next(order)

while done < args.steps:
    prompts = [prompt for prompt in (next(order) for _ in range(PROMPTS)) for _ in range(GROUP)]
    start = max(map(len, prompts)) + 2 * has("pads-more")
    padded = torch.tensor([[PAD] * (start - len(prompt)) + prompt for prompt in prompts])
    with torch.autocast("cpu", torch.bfloat16, enabled=has("autocast")):
        tokens, real = generate(padded, padded != PAD)
        completions = [row[own].tolist() for row, own in zip(tokens[:, start:], real[:, start:], strict=True)]
        rewards = torch.tensor(rewards_for(prompts, completions))
        mask = mask_for(tokens, real, start)
        if has("learns-right-padded"):
            shifts = (padded == PAD).sum(1).tolist()
            tokens, real, mask = (
                torch.stack([row.roll(-shift) for row, shift in zip(rows, shifts, strict=True)])
                for rows in (tokens, real, mask)
            )
        learn(tokens, real, mask, advantages_for(rewards))
    done += 1
    if has("saves") and done % 7 == 0:
        torch.save({"policy": policy.state_dict(), "optimizer": optimizer.state_dict(), "done": done}, "next.pt")
        os.replace("next.pt", "last.pt")
