"""Tianshou 1's DQN, with envs in subprocesses and a random warm-up."""

import argparse

import gymnasium
import numpy as np
import tianshou
import torch
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, SubprocVectorEnv
from tianshou.policy import DQNPolicy
from tianshou.utils.net.common import Net

if __name__ == "__main__":
    print("using", tianshou.__file__)
    parser = argparse.ArgumentParser()
    parser.add_argument("--one-process", action="store_true")
    args = parser.parse_args()

    envs = (DummyVectorEnv if args.one_process else SubprocVectorEnv)([lambda: gymnasium.make("CartPole-v1")] * 2)
    np.random.seed(1)
    torch.manual_seed(1)
    envs.seed(1)
    network = Net(4, 2, hidden_sizes=[16])
    optimizer = torch.optim.Adam(network.parameters())
    policy = DQNPolicy(model=network, optim=optimizer, action_space=envs.action_space[0], target_update_freq=20)
    policy.is_within_training_step = True
    collector = Collector(policy, envs, VectorReplayBuffer(2000, 2))
    if tianshou.__version__ >= "1.1":  # before that, a new collector reset itself
        collector.reset()
    collector.collect(n_step=64, random=True)
    for _ in range(60):
        collector.collect(n_step=2)
        policy.update(32, collector.buffer)
    envs.close()
