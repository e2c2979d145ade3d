"""AgileRL."""

import gymnasium
import numpy as np
import torch
from agilerl.algorithms.dqn import DQN

from benchmarks.real_bugs.proofs.corridor import Corridor
from benchmarks.real_bugs.proofs.spying import regressions, spy


def double_target():
    """The trained network prefers action 0, to which the target network gives 1. There is no reward and no discount."""
    agent = DQN([1], 2, one_hot=False, gamma=1.0, double=True)
    agent.actor.register_forward_hook(lambda _, given, values: values * 0 + torch.tensor([4.0, 3.0]))
    agent.actor_target.register_forward_hook(lambda _, given, values: values * 0 + torch.tensor([1.0, 2.0]))
    with regressions() as calls:
        agent.learn([torch.zeros(2, 1)] * 5)
    return calls.call_args.args[1].mean()


def gap_to_target_after_copy():
    """Between their values, after an update with a `tau` of 1."""
    torch.manual_seed(1)
    env = Corridor(4)
    agent, ones = DQN(env.observation_space, env.action_space, lr=0.01, tau=1.0), torch.ones(2, 1)
    agent.learn(dict.fromkeys(["obs", "action", "reward", "next_obs", "done"], ones))
    return (agent.actor(ones) - agent.actor_target(ones)).abs().max()


class OneWay(Corridor):
    def reset(self, **keywords):
        return super().reset(**keywords)[0], {"action_mask": np.array([1, 0])}

    def step(self, action):
        return *super().step(action)[:4], {"action_mask": np.array([1, 0])}


def log_probability_of_the_only_action():
    """As the loss has it."""
    from agilerl.algorithms import PPO
    from agilerl.rollouts import collect_rollouts

    torch.manual_seed(1)
    env, settings = gymnasium.vector.SyncVectorEnv([lambda: OneWay(100)]), {"learn_step": 8, "update_epochs": 1}
    agent = PPO(env.single_observation_space, env.single_action_space, use_rollout_buffer=True, **settings)
    collect_rollouts(agent, env)
    with spy(agent, "evaluate_actions") as calls:
        agent.learn()
    return agent.evaluate_actions(**calls.call_args.kwargs)[0].mean()
