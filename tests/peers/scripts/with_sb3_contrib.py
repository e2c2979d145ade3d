"""RecurrentPPO with `CheckpointCallback`, resumed by `load` and given the steps that are left."""

from pathlib import Path

from sb3_contrib import RecurrentPPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env

STEPS = 50_000
env = make_vec_env("CartPole-v1", n_envs=2, seed=1)
if saved := max((int(path.stem.split("_")[2]) for path in Path("out").glob("rl_model_*_steps.zip")), default=0):
    model = RecurrentPPO.load(f"out/rl_model_{saved}_steps", env)
else:
    network = {"net_arch": [], "lstm_hidden_size": 8}
    model = RecurrentPPO("MlpLstmPolicy", env, n_steps=64, batch_size=64, n_epochs=2, policy_kwargs=network, seed=1)
model.learn(STEPS - saved, callback=CheckpointCallback(192, "out"), reset_num_timesteps=False)
