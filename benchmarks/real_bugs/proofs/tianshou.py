"""Tianshou. All but the first need its version 2."""

import warnings

import gymnasium
import numpy as np
import torch
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import SubprocVectorEnv

from benchmarks.real_bugs.proofs.corridor import Corridor, box
from benchmarks.real_bugs.proofs.spying import numbers_of, spy


def gap_between_seeded_actions():
    envs = SubprocVectorEnv([lambda: Corridor(1, actions=box())] * 2)
    envs.seed([1, 1])
    one, other = (space.sample().item() for space in envs.action_space)
    envs.close()
    return abs(one - other)


def with_eight_steps(learner, make_env, **settings):
    """One of the learners in `tianshou_parts`, and a replay of eight steps from each of two envs."""
    import tianshou_parts

    envs = tianshou_parts.seeded_envs(make_env)
    algorithm, memory = getattr(tianshou_parts, learner)(envs, **settings), VectorReplayBuffer(100, 2)
    Collector(algorithm, envs, memory).collect(n_step=16, reset_before_collect=True)
    return algorithm, memory


def first_step_prepared(algorithm, memory):
    first = np.array([0, 0])
    return algorithm._preprocess_batch(memory[first], memory, first)


def move_after_failed_search():
    """The largest change of a weight, in the first update whose only step is rejected."""
    algorithm, memory = with_eight_steps("trpo", lambda: Corridor(4, actions=box()), max_backtracks=1, max_kl=1.0)
    algorithm.policy.is_within_training_step = True
    for _ in range(50):
        before = numbers_of(algorithm.policy.actor)
        with spy(warnings, "warn") as warned:
            algorithm.update(memory, batch_size=16, repeat=1)
        if "Line search failed" in str(warned.call_args_list):
            return (numbers_of(algorithm.policy.actor) - before).abs().max()
    raise RuntimeError("no line search failed")


def branching_discount(length=100, gamma=0.5):
    """The share of the next value that is in a step's target."""
    actions = gymnasium.spaces.MultiDiscrete([2, 2])
    algorithm, memory = with_eight_steps("branching_dqn", lambda: Corridor(length, "truncation", actions), gamma=gamma)
    next_value = algorithm.policy.model(torch.ones(1, 1))[0].max(-1).values.mean()
    return (first_step_prepared(algorithm, memory).returns.mean() - 1) / next_value


def branching_discount_at_truncation():
    return branching_discount(length=1, gamma=0.99)


def loss_at_half_weight():
    """As a share of the loss at full weight."""

    def loss(weight):
        algorithm, memory = with_eight_steps("dqn", lambda: Corridor(4), huber_loss_delta=1.0)
        batch = first_step_prepared(algorithm, memory)
        batch.weight = torch.full((2,), weight)
        return algorithm._update_with_batch(batch).loss

    return loss(0.5) / loss(1.0)


def steps_to_the_bootstrap():
    """For a return over three steps."""
    algorithm, memory = with_eight_steps("c51", lambda: Corridor(100), n_step_return_horizon=3)
    batch = first_step_prepared(algorithm, memory)
    with spy(algorithm.policy, "forward") as calls:
        algorithm._target_dist(batch)
    return calls.call_args.args[0].obs.mean()
