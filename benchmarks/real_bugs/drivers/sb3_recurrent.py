"""sb3-contrib's RecurrentPPO."""

import argparse

from sb3_parts import algorithm, make, vectorised

parser = argparse.ArgumentParser()
parser.add_argument("--layers", type=int, default=2)
args = parser.parse_args()

env = vectorised(lambda: make("CartPole-v1"), 2)
network = {"net_arch": [], "lstm_hidden_size": 8, "n_lstm_layers": args.layers}
settings = {"n_steps": 64, "batch_size": 32, "n_epochs": 2}
algorithm("RecurrentPPO")("MlpLstmPolicy", env, policy_kwargs=network, seed=1, **settings).learn(100_000)
