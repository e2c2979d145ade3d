"""Stable-Baselines3's PPO."""

import time

import torch
from ending import STEPS, report
from stable_baselines3 import PPO

torch.set_num_threads(1)
model = PPO("MlpPolicy", "CartPole-v1", n_steps=1024, seed=1)
began = time.process_time()
model.learn(STEPS)
report(model.policy, began)
