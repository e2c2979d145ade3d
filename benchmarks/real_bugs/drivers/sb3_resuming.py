"""Stable-Baselines3's DQN, or sb3-contrib's QRDQN, in a job that goes on from its newest checkpoint."""

import argparse
import tempfile
from pathlib import Path

from sb3_parts import algorithm, make, vectorised

parser = argparse.ArgumentParser()
parser.add_argument("algorithm", choices=["DQN", "QRDQN"])
parser.add_argument("--envs", type=int, default=4)
parser.add_argument("--restart", action="store_true", help="load the first checkpoint at once, as a new start would")
args = parser.parse_args()

OUT = Path("checkpoints")
learner, env = algorithm(args.algorithm), vectorised(lambda: make("CartPole-v1"), args.envs)


def save(model):
    OUT.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=OUT))
    model.save(folder / "model.zip")
    model.save_replay_buffer(folder / "replay.pkl")
    folder.rename(OUT / f"steps-{model.num_timesteps:08}")


def newest():
    if not (folders := sorted(OUT.glob("steps-*"))):
        return None
    model = learner.load(folders[-1] / "model.zip", env)
    model.load_replay_buffer(folders[-1] / "replay.pkl")
    return model


settings = {"buffer_size": 5000, "learning_starts": 200, "target_update_interval": 160, "train_freq": 2}
exploration = {"exploration_initial_eps": 0.1, "exploration_final_eps": 0.1}
model = newest() or learner("MlpPolicy", env, policy_kwargs={"net_arch": [16]}, seed=1, **settings, **exploration)
if args.restart:
    save(model)
    model = newest()
while model.num_timesteps < 200_000:
    model.learn(800, reset_num_timesteps=False)
    save(model)
