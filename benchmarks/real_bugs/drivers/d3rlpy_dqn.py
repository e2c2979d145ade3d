"""d3rlpy's DQN, online."""

import argparse

import d3rlpy
import gymnasium

print("using", d3rlpy.__file__)
parser = argparse.ArgumentParser()
parser.add_argument("--gamma", type=float, default=0.9)
args = parser.parse_args()

d3rlpy.seed(1)
env = gymnasium.make("CartPole-v1")
d3rlpy.envs.seed_env(env, 1)
encoder = d3rlpy.models.VectorEncoderFactory([16])
dqn = d3rlpy.algos.DQNConfig(gamma=args.gamma, encoder_factory=encoder, target_update_interval=10).create()
memory = d3rlpy.dataset.create_fifo_replay_buffer(1000, env=env)
quiet = {"logger_adapter": d3rlpy.logging.NoopAdapterFactory(), "show_progress": False, "with_timestamp": False}
dqn.fit_online(env, memory, d3rlpy.algos.ConstantEpsilonGreedy(0.2), n_steps=200, **quiet)
