"""REINFORCE on an env whose observations are words, which Gymnasium flattens to numbers."""

import argparse
import string

import gymnasium
import torch
from torch import nn

print("using", gymnasium.__file__)
parser = argparse.ArgumentParser()
parser.add_argument("--own-characters", action="store_true", help="list them, in place of the space's default")
args = parser.parse_args()


class Commands(gymnasium.Env):
    """Do as you are told, eight times."""

    WORDS = ("left", "right")

    def __init__(self):
        characters = {"charset": string.ascii_lowercase} if args.own_characters else {}
        self.observation_space, self.action_space = gymnasium.spaces.Text(5, **characters), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wanted, self.age = self.np_random.integers(2), 0
        return self.WORDS[self.wanted], {}

    def step(self, action):
        reward = float(action == self.wanted)
        self.wanted, self.age = self.np_random.integers(2), self.age + 1
        return self.WORDS[self.wanted], reward, self.age == 8, False, {}


torch.manual_seed(1)
env = gymnasium.wrappers.FlattenObservation(Commands())
policy = nn.Sequential(nn.Embedding(64, 4), nn.Flatten(0), nn.Linear(20, 2))
optimizer = torch.optim.Adam(policy.parameters(), 1e-2)
for episode in range(100):
    (observation, _), loss, ended = env.reset(seed=episode), 0, False
    while not ended:
        choice = torch.distributions.Categorical(logits=policy(torch.tensor(observation)))
        action = choice.sample()
        observation, reward, terminated, truncated, _ = env.step(action.item())
        loss, ended = loss - (reward - 0.5) * choice.log_prob(action), terminated or truncated
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
