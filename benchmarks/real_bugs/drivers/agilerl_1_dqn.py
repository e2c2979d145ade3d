"""AgileRL 1's DQN."""

import argparse

from agilerl.algorithms.dqn import DQN
from agilerl_loop import seeded_env, train

parser = argparse.ArgumentParser()
parser.add_argument("--double", action="store_true")
args = parser.parse_args()

env = seeded_env()
agent = DQN([4], 2, one_hot=False, net_config={"arch": "mlp", "hidden_size": [64]}, lr=1e-3, double=args.double)
train(agent, env, lambda *batch: agent.learn(batch), 800)
