"""Stable-Baselines3's PPO."""

import torch
from ending import STEPS, begin, report
from stable_baselines3 import PPO

torch.set_num_threads(1)
model = PPO("MlpPolicy", "CartPole-v1", n_steps=1024, seed=1)
began = begin()
model.learn(STEPS)
report(model.policy, began)
