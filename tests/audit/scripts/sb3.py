"""Stable-Baselines3, with its own settings: `ppo`, `normalised-ppo`, `a2c`, `dqn`, `sac` or `td3`."""

import sys

import stable_baselines3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

name = sys.argv[1]
if name == "normalised-ppo":
    envs = VecFrameStack(VecNormalize(make_vec_env("Pendulum-v1", 4)), 2)
    model = stable_baselines3.PPO("MlpPolicy", envs, n_steps=128)
else:
    model = getattr(stable_baselines3, name.upper())(
        "MlpPolicy", "Pendulum-v1" if name in ("sac", "td3") else "CartPole-v1"
    )
model.learn(10_000_000)
model.save("model")
