"""Tianshou 2's TRPO."""

import argparse

from reach import Reach
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.trainer import OnPolicyTrainerParams
from tianshou_parts import seeded_envs, trpo

parser = argparse.ArgumentParser()
parser.add_argument("--backtracks", type=int, default=10)
args = parser.parse_args()

envs = seeded_envs(Reach)
algorithm = trpo(envs, max_backtracks=args.backtracks, max_kl=0.1)
collector = Collector(algorithm, envs, VectorReplayBuffer(128, 2))
pace = {"collection_step_num_env_steps": 128, "batch_size": 128, "max_epochs": 1, "epoch_num_steps": 20_000}
algorithm.run_training(OnPolicyTrainerParams(training_collector=collector, show_progress=False, **pace))
