"""Stable-Baselines3 and sb3-contrib, mostly with their own settings. The argument is a key of `LEARNERS`."""

import sys

import gymnasium
import numpy as np
import stable_baselines3 as sb3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize


def contrib():
    import sb3_contrib

    return sb3_contrib


def masked():
    env = gymnasium.make("Acrobot-v1")
    env.action_masks = lambda: np.array([True, False, True])
    return env


def stacked():
    return VecFrameStack(VecNormalize(make_vec_env("Pendulum-v1", 4)), 2)


LEARNERS = {
    "ppo": lambda: sb3.PPO("MlpPolicy", "CartPole-v1"),
    "normalised-ppo": lambda: sb3.PPO("MlpPolicy", stacked(), n_steps=128),
    "sde-ppo": lambda: sb3.PPO("MlpPolicy", make_vec_env("Pendulum-v1", 2), n_steps=256, use_sde=True),
    "a2c": lambda: sb3.A2C("MlpPolicy", "CartPole-v1"),
    "dqn": lambda: sb3.DQN("MlpPolicy", "CartPole-v1"),
    "sac": lambda: sb3.SAC("MlpPolicy", "Pendulum-v1"),
    "sde-sac": lambda: sb3.SAC("MlpPolicy", make_vec_env("Pendulum-v1", 2), use_sde=True, batch_size=64),
    "td3": lambda: sb3.TD3("MlpPolicy", "Pendulum-v1"),
    "ddpg": lambda: sb3.DDPG("MlpPolicy", make_vec_env("Pendulum-v1", 2), action_noise=NormalActionNoise([0], [0.1])),
    "recurrent-ppo": lambda: contrib().RecurrentPPO(
        "MlpLstmPolicy", make_vec_env("CartPole-v1", 2), policy_kwargs={"lstm_hidden_size": 32}
    ),
    "maskable-ppo": lambda: contrib().MaskablePPO("MlpPolicy", masked(), n_steps=512),
    "trpo": lambda: contrib().TRPO("MlpPolicy", "Pendulum-v1", n_steps=512),
    "qrdqn": lambda: contrib().QRDQN("MlpPolicy", "CartPole-v1", target_update_interval=200, exploration_fraction=1e-5),
    "tqc": lambda: contrib().TQC("MlpPolicy", "Pendulum-v1", batch_size=64),
    "crossq": lambda: contrib().CrossQ("MlpPolicy", "Pendulum-v1", batch_size=64, policy_kwargs={"net_arch": [64, 64]}),
}
model = LEARNERS[sys.argv[1]]()
model.learn(10_000_000)
model.save("model")
