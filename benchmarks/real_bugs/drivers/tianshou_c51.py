"""Tianshou 2's C51, with returns over several steps."""

import argparse

import gymnasium
from tianshou.data import VectorReplayBuffer
from tianshou_parts import c51, seeded_envs, train_from_replay

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=3)
args = parser.parse_args()

envs = seeded_envs(lambda: gymnasium.make("CartPole-v1"))
train_from_replay(c51(envs, n_step_return_horizon=args.steps), envs, VectorReplayBuffer(2000, 2), 400)
