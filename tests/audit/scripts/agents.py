"""Two agents of a PettingZoo env, each with an actor of its own, and one critic that sees both."""

import gymnasium as gym
import numpy as np
import torch
from pettingzoo import ParallelEnv
from torch import nn


class Pair(ParallelEnv):
    possible_agents = ("left", "right")

    def observation_space(self, agent):
        return gym.spaces.Box(0, 1, (2,))

    def action_space(self, agent):
        return gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self.each(np.zeros(2, np.float32)), self.each({})

    def step(self, actions):
        return self.each(np.ones(2, np.float32)), self.each(1.0), self.each(False), self.each(False), self.each({})

    def each(self, value):
        return dict.fromkeys(self.agents, value)


def joint(observations):
    return torch.tensor(np.concatenate(list(observations.values())))


env, actors, critic = Pair(), {name: nn.Linear(2, 2) for name in Pair.possible_agents}, nn.Linear(4, 1)
optimizer = torch.optim.SGD(nn.ModuleList([*actors.values(), critic]).parameters(), 1e-3)
while True:
    observations, loss = env.reset()[0], 0
    while env.agents:
        choices = {
            name: torch.distributions.Categorical(logits=actors[name](torch.tensor(observations[name])))
            for name in env.agents
        }
        actions, value = {name: choice.sample() for name, choice in choices.items()}, critic(joint(observations))
        observations, rewards, terminated, _, _ = env.step({name: int(action) for name, action in actions.items()})
        error = sum(rewards.values()) + 0.9 * critic(joint(observations)).detach() * (not terminated["left"]) - value
        loss += error**2 - error.detach() * sum(choices[name].log_prob(actions[name]) for name in actions)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
