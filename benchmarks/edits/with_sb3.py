"""Stable-Baselines3's `ppo`, `dqn` or `sac`, with shorter rollouts and periods than its own."""

import sys

from stable_baselines3 import DQN, PPO, SAC

if sys.argv[1] == "ppo":
    model = PPO("MlpPolicy", "CartPole-v1", n_steps=256, ent_coef=0.01, learning_rate=1e-3, seed=1)
elif sys.argv[1] == "dqn":
    model = DQN("MlpPolicy", "CartPole-v1", target_update_interval=250, seed=1)
else:
    model = SAC("MlpPolicy", "Pendulum-v1", batch_size=64, policy_kwargs={"net_arch": [128, 128]}, seed=1)
model.learn(100_000)
