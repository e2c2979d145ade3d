"""DQN under `fit_online`, which saves after each epoch, resumed by `load_learnable`."""

import argparse
from pathlib import Path

import d3rlpy
import gymnasium

parser = argparse.ArgumentParser()
parser.add_argument("--gamma", type=float, default=0.99)
parser.add_argument("--learning-rate", type=float, default=1e-3)
parser.add_argument("--n-critics", type=int, default=1)
parser.add_argument("--target-update-interval", type=int, default=20)
settings = vars(parser.parse_args())

STEPS = 20_000
d3rlpy.seed(1)
env = gymnasium.make("CartPole-v1")
d3rlpy.envs.seed_env(env, 1)
if newest := max(Path("d3rlpy_logs").glob("*/model_*.d3"), key=lambda path: path.stat().st_mtime_ns, default=None):
    dqn = d3rlpy.load_learnable(str(newest))
else:
    dqn = d3rlpy.algos.DQNConfig(encoder_factory=d3rlpy.models.VectorEncoderFactory([16]), **settings).create()
replay = d3rlpy.dataset.create_fifo_replay_buffer(5000, env=env)
explorer = d3rlpy.algos.ConstantEpsilonGreedy(0.2)
dqn.fit_online(env, replay, explorer, n_steps=STEPS - dqn.grad_step, n_steps_per_epoch=150, show_progress=False)
