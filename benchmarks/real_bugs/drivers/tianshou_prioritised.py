"""Tianshou 2's DQN, with a Huber loss and a prioritised replay."""

import argparse

import gymnasium
from tianshou.data import PrioritizedVectorReplayBuffer
from tianshou_parts import dqn, seeded_envs, train_from_replay

parser = argparse.ArgumentParser()
parser.add_argument("--beta", type=float, default=0.4, help="how fully the importance weights undo the priorities")
args = parser.parse_args()

envs = seeded_envs(lambda: gymnasium.make("CartPole-v1"))
memory = PrioritizedVectorReplayBuffer(2000, 2, alpha=0.6, beta=args.beta)
train_from_replay(dqn(envs, huber_loss_delta=1.0), envs, memory, 200)
