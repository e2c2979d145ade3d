"""A DQN with much state beside its weights, and counters that steer nothing. `--forget` leaves some state unloaded."""

import argparse
import copy
import os
import random
import time

import gymnasium
import numpy as np
import torch
from torch import nn

PARTS = ["buffer", "epsilon", "scale", "level", "offset", "steps", "period"]
parser = argparse.ArgumentParser()
parser.add_argument("--forget", action="append", default=[], choices=PARTS)
parser.add_argument("--unseeded", action="store_true")
parser.add_argument("--unrepeatable", action="store_true", help="it draws from the system, past every seed")
args = parser.parse_args()


class Ring:
    __slots__ = ("place", "rows", "size")

    def __init__(self):
        self.rows, self.place, self.size = np.zeros((5000, 11), np.float32), 0, 0

    def add(self, *parts):
        self.rows[self.place] = np.hstack(parts)
        self.place, self.size = (self.place + 1) % len(self.rows), min(self.size + 1, len(self.rows))


class Curriculum(gymnasium.Wrapper):
    """The pole grows, and so the task gets easier."""

    def __init__(self, env):
        super().__init__(env)
        self.level = 0

    def step(self, action):
        self.unwrapped.length = 0.5 + 0.05 * self.level
        return super().step(action)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 2))
        self.register_buffer("offset", torch.zeros(2))

    def forward(self, observations):
        return self.layers(observations) + self.offset


class Agent:
    def __init__(self):
        self.q = Network()
        self.target, self.optimizer = copy.deepcopy(self.q), torch.optim.Adam(self.q.parameters(), 1e-3)
        self.buffer, self.epsilon, self.reward_scale, self.target_period = Ring(), 1.0, 1.0, 160
        self.chance = random.SystemRandom() if args.unrepeatable else np.random.default_rng(random.getrandbits(32))
        self.losses_logged, self.seconds_trained = 0, 0.0

    def act(self, observation):
        if self.chance.random() < self.epsilon:
            return random.randrange(2)
        with torch.no_grad():
            return int(self.q(torch.tensor(observation) / 2).argmax())

    def learn(self):
        began = time.perf_counter()
        batch = torch.tensor(self.buffer.rows[np.random.randint(self.buffer.size, size=32)])
        before, action, reward, after, ended = batch.split([4, 1, 1, 4, 1], 1)
        with torch.no_grad():
            goal = self.reward_scale * reward + 0.9 * (1 - ended) * self.target(after / 2).amax(1, keepdim=True)
        self.optimizer.zero_grad()
        (self.q(before / 2).gather(1, action.long()) - goal).square().mean().backward()
        self.optimizer.step()
        self.q.offset += torch.tensor([0.001, 0.002])
        self.epsilon, self.reward_scale = max(0.05, self.epsilon * 0.99), self.reward_scale * 0.998
        self.losses_logged += 1
        self.seconds_trained += time.perf_counter() - began


def save(agent, env, steps):
    saved = {name: getattr(agent, name).state_dict() for name in ("q", "target", "optimizer")}
    saved |= {"epsilon": agent.epsilon, "scale": agent.reward_scale, "period": agent.target_period}
    saved |= {"buffer": (agent.buffer.rows[: agent.buffer.size], agent.buffer.place), "level": env.level}
    torch.save(saved | {"steps": steps}, "last.tmp")
    os.replace("last.tmp", "last.pt")


def load(agent, env):
    saved, forget = torch.load("last.pt", weights_only=False), args.forget
    if "offset" in forget:
        saved["q"]["offset"] = agent.q.offset
    for name in ("q", "target", "optimizer"):
        getattr(agent, name).load_state_dict(saved[name])
    if "buffer" not in forget:
        rows, agent.buffer.place = saved["buffer"]
        agent.buffer.rows[: len(rows)], agent.buffer.size = rows, len(rows)
    agent.epsilon = agent.epsilon if "epsilon" in forget else saved["epsilon"]
    agent.reward_scale = agent.reward_scale if "scale" in forget else saved["scale"]
    agent.target_period = saved["period"] // 2 if "period" in forget else saved["period"]
    env.level = 0 if "level" in forget else saved["level"]
    return 0 if "steps" in forget else saved["steps"]


def evaluate(agent, env):
    observation, _ = env.reset()
    for _ in range(5):
        observation, *_ = env.step(agent.act(observation))


def main():
    if not args.unseeded:
        random.seed(0), np.random.seed(0), torch.manual_seed(0)
    agent, env = Agent(), Curriculum(gymnasium.make("CartPole-v1", max_episode_steps=25))
    steps = load(agent, env) if os.path.exists("last.pt") else 0
    observation, _ = env.reset(seed=None if args.unseeded else 0)
    judge, episodes = gymnasium.make("CartPole-v1"), 0
    while steps < 100_000:
        action = agent.act(observation)
        following, reward, terminated, truncated, _ = env.step(action)
        agent.buffer.add(observation, action, reward, following, terminated)
        observation, steps = following, steps + 1
        if terminated or truncated:
            observation, _ = env.reset()
            episodes += 1
            if episodes % 7 == 0:
                evaluate(agent, judge)
        if agent.buffer.size >= 64 and steps % 4 == 0:
            agent.learn()
        if steps % agent.target_period == 0:
            agent.target.load_state_dict(agent.q.state_dict())
        if steps % 160 == 0:
            env.level += 1
        if steps % 320 == 0:
            save(agent, env, steps)


main()
