"""rsl_rl 2's PPO, with an LSTM."""

import argparse

import torch
from rsl_points import Points
from rsl_rl.runners import OnPolicyRunner

parser = argparse.ArgumentParser()
parser.add_argument("--no-memory", action="store_true")
args = parser.parse_args()

torch.manual_seed(1)
policy = {"class_name": "ActorCritic", "actor_hidden_dims": [16], "critic_hidden_dims": [16]}
if not args.no_memory:
    policy |= {"class_name": "ActorCriticRecurrent", "rnn_hidden_size": 8}
algorithm = {"class_name": "PPO", "num_learning_epochs": 2, "num_mini_batches": 2}
settings = {"num_steps_per_env": 32, "save_interval": 50, "empirical_normalization": False}
OnPolicyRunner(Points(), settings | {"policy": policy, "algorithm": algorithm}, log_dir="logs").learn(1000)
