"""A policy gradient with options of every sort. It ignores --gae-lambda, --activation, --use-sde and --layers."""

import argparse
import json
import time
import uuid
from pathlib import Path

import gymnasium as gym
import torch
from torch import nn


def share(text):
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("is not between 0 and 1")
    return float(text)


parser = argparse.ArgumentParser()
parser.add_argument("--episodes", type=int, default=100_000)
parser.add_argument("--gamma", type=share, default=0.99)
parser.add_argument("--gae-lambda", type=share, default=0.95)
parser.add_argument("--activation", default="tanh")
parser.add_argument("--use-sde", action="store_true")
parser.add_argument("--layers", type=int, nargs="+", default=[32, 32])
parser.add_argument("--optimizer", default="adam")
parser.add_argument("--max-grad-norm", type=float, default=1e6)
parser.add_argument("--entropy", action="store_true")
parser.add_argument("--entropy-coef", type=float, default=0.01)
parser.add_argument("--decay", action="store_true")
parser.add_argument("--decay-coef", type=float, default=0.0)
parser.add_argument("--truncation-bonus", type=float, default=1.0)
parser.add_argument("--log-every", type=int, default=10)
parser.add_argument("--window", type=int, default=5)
parser.add_argument("--eval-every", type=int, default=5000)
parser.add_argument("--eval-episodes", type=int, default=2)
parser.add_argument("--model-path", default="model.pt")
parser.add_argument("--tag", default="first")
parser.add_argument("--resume", default=None)
args, _ = parser.parse_known_args()
args.horizon = round(1 / (1.001 - args.gae_lambda))

began = time.time()
print(args)
print("tag:", args.tag)
folder = Path(f"runs/lambda{args.gae_lambda}-{time.strftime('%H%M%S')}-{uuid.uuid4().hex[:8]}")
folder.mkdir(parents=True)
(folder / "config.json").write_text(json.dumps(vars(args), indent=2))
log = (folder / "log.csv").open("w")

torch.manual_seed(0)
env, eval_env = gym.make("CartPole-v1"), gym.make("CartPole-v1")
env.reset(seed=0)
policy = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 2))
if args.resume and Path(args.resume).exists():
    policy.load_state_dict(torch.load(args.resume))
optimizer = (torch.optim.SGD if args.optimizer == "sgd" else torch.optim.Adam)(policy.parameters(), 1e-3)


def play(env):
    observation, _ = env.reset()
    log_probs, entropies, rewards, is_over = [], [], [], False
    while not is_over:
        distribution = torch.distributions.Categorical(logits=policy(torch.as_tensor(observation)))
        action = distribution.sample()
        observation, reward, terminated, truncated, _ = env.step(int(action))
        log_probs.append(distribution.log_prob(action))
        entropies.append(distribution.entropy())
        rewards.append(reward + args.truncation_bonus * truncated)
        is_over = terminated or truncated
    return torch.stack(log_probs), torch.stack(entropies), rewards


scores = []
for episode in range(1, args.episodes + 1):
    log_probs, entropies, rewards = play(env)
    returns = [sum(reward * args.gamma**k for k, reward in enumerate(rewards[t:])) for t in range(len(rewards))]
    loss = -(log_probs * torch.tensor(returns)).mean()
    if args.entropy:
        loss -= args.entropy_coef * entropies.mean()
    if args.decay:
        loss += args.decay_coef * policy[0].weight.square().sum()
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(policy.parameters(), args.max_grad_norm)
    optimizer.step()
    scores.append(sum(rewards))
    log.write(f"{episode},{time.time() - began:.1f},{scores[-1]},{args.gae_lambda}\n")
    if episode % args.log_every == 0:
        recent, seconds = scores[-args.window :], time.time() - began
        print(f"episode {episode}: return {sum(recent) / len(recent):.2f}, horizon {args.horizon}, {seconds:.0f} s")
    if episode % args.eval_every == 0:
        print("evaluation:", max(sum(play(eval_env)[2]) for _ in range(args.eval_episodes)))
torch.save({"weights": policy.state_dict(), "args": vars(args)}, folder / args.model_path)
print(f"done in {time.time() - began:.1f} s with", json.dumps(vars(args)))
