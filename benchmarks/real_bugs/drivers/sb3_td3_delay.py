"""Stable-Baselines3's TD3, with an update after every step."""

import argparse
import inspect

import numpy as np
from sb3_parts import algorithm, make, vectorised
from stable_baselines3.common.noise import NormalActionNoise

parser = argparse.ArgumentParser()
parser.add_argument("--policy-delay", type=int, default=2)
args = parser.parse_args()

TD3 = algorithm("TD3")
settings = {"train_freq": 1, "gradient_steps": 1, "learning_starts": 50, "buffer_size": 1000, "batch_size": 32}
if "n_episodes_rollout" in inspect.signature(TD3).parameters:
    settings["n_episodes_rollout"] = -1  # before 0.11, this too was needed to train by steps
settings["action_noise"] = NormalActionNoise(np.zeros(1), np.full(1, 0.1))
env = vectorised(lambda: make("Pendulum-v1"))
TD3("MlpPolicy", env, policy_delay=args.policy_delay, policy_kwargs={"net_arch": [16]}, seed=1, **settings).learn(200)
