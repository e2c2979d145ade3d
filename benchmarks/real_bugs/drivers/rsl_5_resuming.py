"""rsl_rl 5's PPO, in a job that goes on from its checkpoint."""

import argparse
import os

import torch
from rsl_points import PointsInGroups, settings_for_version_5
from rsl_rl.runners import OnPolicyRunner

parser = argparse.ArgumentParser()
parser.add_argument("--schedule", choices=["adaptive", "fixed"], default="adaptive")
parser.add_argument("--restart", action="store_true", help="load the first checkpoint at once, as a new start would")
args = parser.parse_args()


def start():
    runner = OnPolicyRunner(env, settings_for_version_5(schedule=args.schedule, learning_rate=1e-4))
    if os.path.exists("model.pt"):
        runner.load("model.pt")
    return runner


def train_and_save(runner):
    runner.learn(6)
    runner.save("model.tmp")
    os.replace("model.tmp", "model.pt")


torch.manual_seed(1)
env = PointsInGroups()
if args.restart:
    train_and_save(start())
runner = start()
while runner.current_learning_iteration < 2000:
    train_and_save(runner)
