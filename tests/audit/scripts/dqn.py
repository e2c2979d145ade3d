"""DQN as tutorials write it: a deque of tuples, Huber's loss, and a target network that is copied now and then."""

import copy
import random
from collections import deque

import gymnasium as gym
import numpy as np
import torch
from torch import nn

env = gym.make("CartPole-v1")
q = nn.Sequential(nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 2))
target = copy.deepcopy(q)
optimizer = torch.optim.AdamW(q.parameters(), 1e-3)
memory = deque(maxlen=10_000)
state, _ = env.reset()
for step in range(1500):
    action = env.action_space.sample() if random.random() < 0.5 else int(q(torch.tensor(state)).argmax())
    following, reward, terminated, truncated, _ = env.step(action)
    memory.append((state, action, reward, following, terminated))
    state = env.reset()[0] if terminated or truncated else following
    if step >= 1000 and step % 4 == 0:
        columns = (torch.tensor(np.array(x), dtype=torch.float32) for x in zip(*random.sample(memory, 64), strict=True))
        states, actions, rewards, followings, dones = columns
        with torch.no_grad():
            wanted = rewards + 0.99 * (1 - dones) * target(followings).max(1).values
        loss = nn.functional.smooth_l1_loss(q(states).gather(1, actions.long()[:, None]).squeeze(1), wanted)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    if step % 200 == 0:
        target.load_state_dict(q.state_dict())
