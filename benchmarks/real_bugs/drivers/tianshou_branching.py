"""Tianshou 2's branching DQN."""

import argparse

from reach import Reach
from tianshou.data import VectorReplayBuffer
from tianshou.env import ContinuousToDiscrete
from tianshou_parts import branching_dqn, seeded_envs, train_from_replay

parser = argparse.ArgumentParser()
parser.add_argument("--gamma", type=float, default=0.99)
args = parser.parse_args()

envs = seeded_envs(lambda: ContinuousToDiscrete(Reach(), 3))
train_from_replay(branching_dqn(envs, gamma=args.gamma), envs, VectorReplayBuffer(2000, 2), 400)
