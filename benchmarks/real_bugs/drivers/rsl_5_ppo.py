"""rsl_rl 5's PPO."""

import argparse

import torch
from rsl_points import PointsInGroups, settings_for_version_5
from rsl_rl.runners import OnPolicyRunner

parser = argparse.ArgumentParser()
parser.add_argument("--memory", action="store_true")
args = parser.parse_args()

torch.manual_seed(1)
OnPolicyRunner(PointsInGroups(), settings_for_version_5(has_memory=args.memory)).learn(1000)
