"""TorchRL's SAC."""

import argparse

import torch
from torchrl.data import LazyTensorStorage, ReplayBuffer
from torchrl.objectives import SACLoss, SoftUpdate
from torchrl_parts import Collector, actor_for, critic_of, descend, seeded_env

parser = argparse.ArgumentParser()
parser.add_argument("--target-entropy", type=float)
args = parser.parse_args()

env = seeded_env()
actor = actor_for(env)
target_entropy = "auto" if args.target_entropy is None else args.target_entropy
loss = SACLoss(actor, critic_of("observation", "action"), loss_function="l2", target_entropy=target_entropy)
optimizer, follower = torch.optim.Adam(loss.parameters(), 1e-3), SoftUpdate(loss, eps=0.99)
memory = ReplayBuffer(storage=LazyTensorStorage(2000), batch_size=128)
for rollout in Collector(env, actor, frames_per_batch=64, total_frames=640):
    memory.extend(rollout)
    for _ in range(4):
        descend(loss(memory.sample()), optimizer)
        follower.step()
