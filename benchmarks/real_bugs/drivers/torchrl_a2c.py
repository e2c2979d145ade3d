"""TorchRL's A2C."""

import argparse

import torch
from torchrl.objectives import A2CLoss
from torchrl.objectives.value import GAE
from torchrl_parts import Collector, actor_for, critic_of, descend, seeded_env

parser = argparse.ArgumentParser()
parser.add_argument("--split", action="store_true", help="a rollout comes as padded trajectories")
args = parser.parse_args()

env = seeded_env()
actor, critic = actor_for(env), critic_of("observation")
advantage = GAE(gamma=0.99, lmbda=0.95, value_network=critic)
loss = A2CLoss(actor, critic, entropy_bonus=False, loss_critic_type="l2")
optimizer = torch.optim.Adam(loss.parameters(), 1e-3)
for rollout in Collector(env, actor, frames_per_batch=64, total_frames=1280, split_trajs=args.split):
    with torch.no_grad():
        advantage(rollout)
    descend(loss(rollout), optimizer)
