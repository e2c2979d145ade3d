"""DQN with `CheckpointCallback`, resumed from the newest checkpoint that loads.

Options: `no-buffer` leaves the replay buffer out, and `from-zero` counts the steps anew, as `learn` does by default.
"""

import pickle
import sys
from contextlib import suppress
from pathlib import Path

from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env

STEPS, keeps_buffer, counts_on = 50_000, "no-buffer" not in sys.argv, "from-zero" not in sys.argv
env = make_vec_env("CartPole-v1")


def load(path):
    model = DQN.load(path, env)
    if keeps_buffer:
        model.load_replay_buffer(f"out/rl_model_replay_buffer_{path.stem.split('_')[2]}_steps.pkl")
    return model


def newest():
    for path in sorted(Path("out").glob("rl_model_*_steps.zip"), key=lambda path: -path.stat().st_mtime_ns):
        with suppress(ValueError, KeyError, AssertionError, EOFError, OSError, pickle.UnpicklingError):
            return load(path)
    return DQN("MlpPolicy", env, buffer_size=5000, target_update_interval=200)


model = newest()
checkpoints = CheckpointCallback(400, "out", save_replay_buffer=keeps_buffer)
model.learn(STEPS - counts_on * model.num_timesteps, callback=checkpoints, reset_num_timesteps=not counts_on)
