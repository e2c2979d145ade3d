"""Stable-Baselines3's PPO."""

import argparse

from sb3_parts import algorithm, make, vectorised

parser = argparse.ArgumentParser()
parser.add_argument("--env", default="CartPole-v1")
parser.add_argument("--no-time-limit", action="store_true")
parser.add_argument("--gamma", type=float, default=0.99)
parser.add_argument("--sde", action="store_true")
parser.add_argument("--squash", action="store_true")
args = parser.parse_args()

env = vectorised(lambda: make(args.env, has_time_limit=not args.no_time_limit))
network = {"net_arch": [16], "squash_output": args.squash}
settings = {"n_steps": 128, "n_epochs": 4, "gamma": args.gamma, "use_sde": args.sde}
algorithm("PPO")("MlpPolicy", env, policy_kwargs=network, seed=1, **settings).learn(100_000)
