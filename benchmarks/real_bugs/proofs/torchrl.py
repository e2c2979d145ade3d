"""TorchRL."""

import torch
from torchrl.objectives import A2CLoss, SACLoss
from torchrl_parts import Collector, actor_for, critic_of, seeded_env


def target_entropy_of_two_dimensions():
    return SACLoss(actor_for(seeded_env()), critic_of("observation", "action")).target_entropy


def padded_over_plain_loss():
    """The critic's loss on a rollout that is split into padded trajectories, over its loss on the real steps alone."""
    env = seeded_env()
    actor = actor_for(env)
    rollout = next(iter(Collector(env, actor, frames_per_batch=32, total_frames=32, split_trajs=True)))
    rollout["advantage"] = rollout["value_target"] = rollout["next", "reward"]
    loss = A2CLoss(actor, critic_of("observation"))
    with torch.no_grad():
        return loss(rollout)["loss_critic"] / loss(rollout[rollout["collector", "mask"]])["loss_critic"]
