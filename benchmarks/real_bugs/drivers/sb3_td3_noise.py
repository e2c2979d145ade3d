"""Stable-Baselines3's TD3 on several envs, with Ornstein-Uhlenbeck noise."""

import argparse

import numpy as np
from sb3_parts import algorithm, make, vectorised
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise

parser = argparse.ArgumentParser()
parser.add_argument("--theta", type=float, default=0.15, help="how fast the noise returns to zero: at 100, in one step")
args = parser.parse_args()

env = vectorised(lambda: make("Pendulum-v1"), 2)
noise = OrnsteinUhlenbeckActionNoise(np.zeros(1), np.full(1, 0.5), theta=args.theta)
settings = {"train_freq": 1, "gradient_steps": 1, "learning_starts": 50, "buffer_size": 1000, "batch_size": 32}
algorithm("TD3")("MlpPolicy", env, action_noise=noise, policy_kwargs={"net_arch": [16]}, seed=1, **settings).learn(300)
