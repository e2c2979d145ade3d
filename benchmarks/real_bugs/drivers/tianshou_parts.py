"""What the drivers for Tianshou 2 share."""

import numpy as np
import tianshou
import torch
from tianshou.algorithm import BDQN, C51, DQN, TRPO
from tianshou.algorithm.modelfree.bdqn import BDQNPolicy
from tianshou.algorithm.modelfree.c51 import C51Policy
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import BranchingNet, Net
from tianshou.utils.net.continuous import ContinuousActorProbabilistic, ContinuousCritic

print("using", tianshou.__file__)
ADAM = AdamOptimizerFactory(lr=1e-3)


def seeded_envs(make_env):
    np.random.seed(1)
    torch.manual_seed(1)
    envs = DummyVectorEnv([make_env] * 2)
    envs.seed(1)
    return envs


def trunk(envs, **settings):
    return Net(state_shape=envs.observation_space[0].shape, hidden_sizes=[16], **settings)


def dqn(envs, **settings):
    actions = envs.action_space[0]
    policy = DiscreteQLearningPolicy(model=trunk(envs, action_shape=actions.n), action_space=actions, eps_training=0.1)
    return DQN(policy=policy, optim=ADAM, target_update_freq=10, **settings)


def c51(envs, **settings):
    actions = envs.action_space[0]
    network = trunk(envs, action_shape=actions.n, softmax=True, num_atoms=21)
    policy = C51Policy(network, actions, num_atoms=21, eps_training=0.1)
    return C51(policy=policy, optim=ADAM, target_update_freq=10, **settings)


def branching_dqn(envs, **settings):
    actions = envs.workers[0].env.action_space  # `envs` would give that of the env inside the wrappers
    sizes = {"num_branches": len(actions.nvec), "action_per_branch": int(actions.nvec[0]), "common_hidden_sizes": [16]}
    network = BranchingNet(state_shape=envs.observation_space[0].shape, **sizes)
    policy = BDQNPolicy(model=network, action_space=actions, eps_training=0.1)
    return BDQN(policy=policy, optim=ADAM, target_update_freq=10, **settings)


def trpo(envs, **settings):
    def distribution(parts):
        return torch.distributions.Independent(torch.distributions.Normal(*parts), 1)

    actions = envs.action_space[0]
    actor = ContinuousActorProbabilistic(preprocess_net=trunk(envs), action_shape=actions.shape, unbounded=True)
    policy = ProbabilisticActorPolicy(actor=actor, dist_fn=distribution, action_space=actions)
    return TRPO(policy=policy, critic=ContinuousCritic(preprocess_net=trunk(envs)), optim=ADAM, **settings)


def train_from_replay(algorithm, envs, memory, steps):
    collector = Collector(algorithm, envs, memory, exploration_noise=True)
    collector.collect(n_step=128, reset_before_collect=True)
    pace = {"collection_step_num_env_steps": 4, "update_step_num_gradient_steps_per_sample": 0.25, "batch_size": 64}
    length = {"max_epochs": 1, "epoch_num_steps": steps}
    algorithm.run_training(OffPolicyTrainerParams(training_collector=collector, show_progress=False, **pace, **length))
