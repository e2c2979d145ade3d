"""Tianshou 2. The argument is a key of `ON_POLICY` or `OFF_POLICY`.

Its `ppo` has normalised observations, and its `dqn` returns over three steps and a prioritised replay.
"""

import sys

import gymnasium
import torch
from tianshou import algorithm as learners
from tianshou.algorithm.modelfree.c51 import C51Policy
from tianshou.algorithm.modelfree.ddpg import ContinuousDeterministicPolicy
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy, ProbabilisticActorPolicy
from tianshou.algorithm.modelfree.sac import SACPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, PrioritizedVectorReplayBuffer, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, VectorEnvNormObs
from tianshou.exploration import GaussianNoise
from tianshou.trainer import OffPolicyTrainerParams, OnPolicyTrainerParams
from tianshou.utils.net import continuous
from tianshou.utils.net.common import Net, Recurrent
from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic, NoisyLinear

name = sys.argv[1]
task = "Pendulum-v1" if name in ("trpo", "sac", "td3") else "CartPole-v1"
envs, test_envs = (DummyVectorEnv([lambda: gymnasium.make(task)] * count) for count in (4, 2))
envs.seed(1)
actions, optimizer = envs.action_space[0], AdamOptimizerFactory(lr=1e-3)


def trunk(inputs, **keywords):
    return Net(state_shape=inputs, hidden_sizes=[32], **keywords)


def discrete(learner, **settings):
    shared = trunk(4)
    actor = DiscreteActor(preprocess_net=shared, action_shape=2, softmax_output=False)
    policy, critic = DiscreteActorPolicy(actor=actor, action_space=actions), DiscreteCritic(preprocess_net=shared)
    return learner(policy=policy, critic=critic, optim=optimizer, **settings)


def gaussian():
    return continuous.ContinuousActorProbabilistic(preprocess_net=trunk(3), action_shape=1, unbounded=True)


def trpo():
    def distribution(parts):
        return torch.distributions.Independent(torch.distributions.Normal(*parts), 1)

    policy = ProbabilisticActorPolicy(actor=gaussian(), dist_fn=distribution, action_space=actions)
    return learners.TRPO(policy=policy, critic=continuous.ContinuousCritic(preprocess_net=trunk(3)), optim=optimizer)


def q_learning(network, **settings):
    policy = DiscreteQLearningPolicy(model=network, action_space=actions, eps_training=0.1)
    return learners.DQN(policy=policy, optim=optimizer, target_update_freq=50, **settings)


def rainbow():
    noisy = {"linear_layer": NoisyLinear}
    network = trunk(4, action_shape=2, softmax=True, num_atoms=51, dueling_param=(noisy, noisy))
    return learners.RainbowDQN(policy=C51Policy(network, actions), optim=optimizer, target_update_freq=50)


def with_critics(learner, policy):
    one, other = (continuous.ContinuousCritic(preprocess_net=trunk(3, action_shape=1, concat=True)) for _ in range(2))
    return learner(policy=policy, policy_optim=optimizer, critic=one, critic_optim=optimizer, critic2=other)


def td3():
    actor = continuous.ContinuousActorDeterministic(preprocess_net=trunk(3), action_shape=1)
    policy = ContinuousDeterministicPolicy(actor=actor, action_space=actions, exploration_noise=GaussianNoise(0, 0.1))
    return with_critics(learners.TD3, policy)


ON_POLICY = {
    "ppo": lambda: discrete(learners.PPO, return_scaling=True),
    "a2c": lambda: discrete(learners.A2C),
    "trpo": trpo,
}
OFF_POLICY = {
    "dqn": lambda: q_learning(trunk(4, action_shape=2), n_step_return_horizon=3),
    "drqn": lambda: q_learning(Recurrent(layer_num=1, state_shape=4, action_shape=2, hidden_layer_size=16)),
    "rainbow": rainbow,
    "sac": lambda: with_critics(learners.SAC, SACPolicy(actor=gaussian(), action_space=actions)),
    "td3": td3,
}
algorithm = (ON_POLICY | OFF_POLICY)[name]()
common = {"max_epochs": 1000, "epoch_num_steps": 10_000, "batch_size": 64, "show_progress": False}
if name in ON_POLICY:
    collector = Collector(algorithm, VectorEnvNormObs(envs) if name == "ppo" else envs, VectorReplayBuffer(512, 4))
    settings = OnPolicyTrainerParams(training_collector=collector, collection_step_num_env_steps=512, **common)
else:
    memory = VectorReplayBuffer(20_000, 4, stack_num=4 if name == "drqn" else 1)
    if name == "dqn":
        memory = PrioritizedVectorReplayBuffer(20_000, 4, alpha=0.6, beta=0.4)
    collector = Collector(algorithm, envs, memory, exploration_noise=True)
    collector.collect(n_step=256, reset_before_collect=True)
    settings = OffPolicyTrainerParams(
        training_collector=collector,
        test_collector=Collector(algorithm, test_envs),
        collection_step_num_env_steps=12,
        update_step_num_gradient_steps_per_sample=0.1,
        **common,
    )
algorithm.run_training(settings)
