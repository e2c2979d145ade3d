"""AgileRL 2's DQN."""

import argparse

from agilerl.algorithms import DQN
from agilerl_loop import seeded_env, train

parser = argparse.ArgumentParser()
parser.add_argument("--gamma", type=float, default=0.99)
args = parser.parse_args()


def learn(obs, action, reward, next_obs, done):
    agent.learn({"obs": obs, "action": action, "reward": reward, "next_obs": next_obs, "done": done})


env = seeded_env()
agent = DQN(env.observation_space, env.action_space, lr=1e-3, tau=0.01, gamma=args.gamma)
train(agent, env, learn, 600)
