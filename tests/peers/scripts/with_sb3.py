"""PPO with `CheckpointCallback`, resumed by `load` and `reset_num_timesteps=False`. Options: normalise, careful."""

import sys
from pathlib import Path

from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecNormalize

STEPS, normalise, careful = 100_000, "normalise" in sys.argv, "careful" in sys.argv
env = make_vec_env("CartPole-v1", n_envs=2, seed=1)
saved = max((int(path.stem.split("_")[2]) for path in Path("out").glob("rl_model_*_steps.zip")), default=0)
if normalise:
    env = VecNormalize.load(f"out/rl_model_vecnormalize_{saved}_steps.pkl", env) if saved else VecNormalize(env)
if saved:
    model = PPO.load(f"out/rl_model_{saved}_steps", env)
else:
    model = PPO("MlpPolicy", env, n_steps=128, n_epochs=2, learning_rate=lambda left: 1e-3 * left, seed=1)
model.set_logger(configure(f"out/log-{saved}" if careful else "out/log", ["csv"]))
checkpoints = CheckpointCallback(384, "out", save_vecnormalize=normalise)
model.learn(STEPS - saved if careful else STEPS, callback=checkpoints, reset_num_timesteps=False)
