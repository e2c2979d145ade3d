"""TD3: two optimizers, a delayed actor, soft targets, wide ReLU layers, and a generator of its own."""

import copy

import gymnasium as gym
import numpy as np
import torch
from torch import nn

TAU = 0.005
torch.manual_seed(0)
generator = np.random.default_rng(0)


def network(inputs):
    return nn.Sequential(nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 1))


def value(critic, state, action):
    return critic(torch.cat([state, action], 1))


env = gym.make("Pendulum-v1")
env.action_space.seed(0)
actor = network(3)
first = network(4)
second = network(4)
trained = nn.ModuleList([actor, first, second])
targets = copy.deepcopy(trained)
actor_optimizer = torch.optim.Adam(actor.parameters(), 3e-4)
critic_optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()], 3e-4)
memory, state = [], env.reset(seed=0)[0]
for step in range(100_000):
    action = env.action_space.sample()
    if step >= 200:
        action = (2 * actor(torch.tensor(state)).tanh().detach().numpy() + generator.normal(0, 0.1, 1)).clip(-2, 2)
    following, reward, terminated, truncated, _ = env.step(action)
    memory.append(np.concatenate([state, action, [reward], following, [terminated]]))
    state = env.reset()[0] if terminated or truncated else following
    if step < 200:
        continue
    rows = np.array([memory[index] for index in generator.integers(len(memory), size=128)])
    states, actions, rewards, followings, ends = torch.tensor(rows, dtype=torch.float32).split([3, 1, 1, 3, 1], 1)
    with torch.no_grad():
        next_actions = (2 * targets[0](followings).tanh() + 0.2 * torch.randn(128, 1)).clamp(-2, 2)
        future = torch.min(value(targets[1], followings, next_actions), value(targets[2], followings, next_actions))
        wanted = rewards + 0.99 * (1 - ends) * future
    critic_optimizer.zero_grad()
    sum(nn.functional.mse_loss(value(critic, states, actions), wanted) for critic in (first, second)).backward()
    critic_optimizer.step()
    if step % 2:
        actor_optimizer.zero_grad()
        (-value(first, states, 2 * actor(states).tanh()).mean()).backward()
        actor_optimizer.step()
        for target, weight in zip(targets.parameters(), trained.parameters(), strict=True):
            target.data.copy_(TAU * weight.data + (1 - TAU) * target.data)
