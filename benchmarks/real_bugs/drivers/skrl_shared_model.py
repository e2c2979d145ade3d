"""skrl's PPO, with one model for the policy and the value."""

import argparse

from reach import Reach
from skrl.agents.torch.ppo import PPO
from skrl.utils import set_seed
from skrl_parts import SeededOnce, SharedModel, train, wrapped

parser = argparse.ArgumentParser()
parser.add_argument("--clip-actions", action=argparse.BooleanOptionalAction, default=False)
args = parser.parse_args()

set_seed(1)
env = wrapped(SeededOnce(Reach()))
model = SharedModel(env, args.clip_actions)
train(PPO, {"policy": model, "value": model}, env, {"rollouts": 32, "learning_epochs": 4, "mini_batches": 1}, 320)
