"""Stable-Baselines3's extra reset, emptied logs and save in place, shown without the harness. POSIX only."""

import resource
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure


class Counting(gymnasium.Wrapper):
    resets = 0

    def reset(self, **arguments):
        self.resets += 1
        return super().reset(**arguments)


model, env = PPO("MlpPolicy", "CartPole-v1", n_steps=64), Counting(gymnasium.make("CartPole-v1"))
evaluate_policy(model, env, n_eval_episodes=5, warn=False)
print(f"evaluate_policy: {env.resets} resets for 5 episodes")

with TemporaryDirectory() as folder:
    model.set_logger(configure(folder, ["csv"]))
    model.learn(128)
    log = Path(folder, "progress.csv")
    before = log.stat().st_size
    configure(folder, ["csv"])
    print(f"configure() on resuming: progress.csv went from {before} to {log.stat().st_size} bytes")

    model.save(path := Path(folder, "model.zip"))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        model.save(path)
    except OSError:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    try:
        PPO.load(path)
    except Exception as error:
        print(f"a save that runs out of space destroys the old model: {error!r}")
