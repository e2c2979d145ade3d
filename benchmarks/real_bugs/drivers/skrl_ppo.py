"""skrl's PPO, told to bootstrap at a time limit."""

import argparse

import gymnasium
from skrl.agents.torch.ppo import PPO
from skrl.utils import set_seed
from skrl_parts import GaussianPolicy, SeededOnce, Value, train, wrapped

parser = argparse.ArgumentParser()
parser.add_argument("--gamma", type=float, default=0.99)
args = parser.parse_args()

set_seed(1)
env = wrapped(SeededOnce(gymnasium.make("Pendulum-v1")))
settings = {"rollouts": 128, "learning_epochs": 4, "mini_batches": 1}
settings |= {"discount_factor": args.gamma, "time_limit_bootstrap": True}
train(PPO, {"policy": GaussianPolicy(env), "value": Value(env)}, env, settings, 100_000)
