"""What the drivers for Stable-Baselines3 share. They run on its releases from 0.7 on."""

import importlib

import gymnasium
import stable_baselines3
from stable_baselines3.common.vec_env import DummyVecEnv


def algorithm(name):
    library = stable_baselines3 if hasattr(stable_baselines3, name) else importlib.import_module("sb3_contrib")
    print("using", library.__file__)
    return getattr(library, name)


def make(env_id, has_time_limit=True):
    return gymnasium.make(env_id) if has_time_limit else gymnasium.make(env_id, max_episode_steps=-1)


def vectorised(make_env, count=1):
    if stable_baselines3.__version__ >= "2":
        return DummyVecEnv([make_env] * count)
    from old_gym import AsOldGym

    return DummyVecEnv([lambda: AsOldGym(make_env())] * count)
