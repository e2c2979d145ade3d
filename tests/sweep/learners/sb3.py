"""Stable-Baselines3's PPO on CartPole. It knows nothing of the harness."""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

LEARNING_RATE = 1e-3
GAMMA = 0.99

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--steps", type=int, default=20_000)
args = parser.parse_args()

envs = VecNormalize(make_vec_env("CartPole-v1", n_envs=8), gamma=GAMMA)
model = PPO("MlpPolicy", envs, LEARNING_RATE, n_steps=128, batch_size=256, n_epochs=5, gamma=GAMMA, seed=8 * args.seed)
model.learn(args.steps)
envs.close()
