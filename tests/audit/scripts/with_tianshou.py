"""Tianshou 2: `ppo` with normalised observations, or `dqn` with returns over three steps and a prioritised replay."""

import sys

import gymnasium
from tianshou.algorithm import DQN, PPO
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, PrioritizedVectorReplayBuffer, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, VectorEnvNormObs
from tianshou.trainer import OffPolicyTrainerParams, OnPolicyTrainerParams
from tianshou.utils.net.common import Net
from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic

envs, test_envs = (DummyVectorEnv([lambda: gymnasium.make("CartPole-v1")] * count) for count in (4, 2))
envs.seed(1)
actions, optimizer = envs.action_space[0], AdamOptimizerFactory(lr=1e-3)
common = {"max_epochs": 1000, "epoch_num_steps": 10_000, "batch_size": 64, "show_progress": False}
if sys.argv[1] == "ppo":
    trunk = Net(state_shape=4, hidden_sizes=[32])
    actor = DiscreteActor(preprocess_net=trunk, action_shape=2, softmax_output=False)
    policy, critic = DiscreteActorPolicy(actor=actor, action_space=actions), DiscreteCritic(preprocess_net=trunk)
    algorithm = PPO(policy=policy, critic=critic, optim=optimizer, return_scaling=True)
    collector = Collector(algorithm, VectorEnvNormObs(envs), VectorReplayBuffer(512, 4))
    settings = OnPolicyTrainerParams(training_collector=collector, collection_step_num_env_steps=512, **common)
else:
    q = Net(state_shape=4, action_shape=2, hidden_sizes=[32])
    policy = DiscreteQLearningPolicy(model=q, action_space=actions, eps_training=0.1)
    algorithm = DQN(policy=policy, optim=optimizer, n_step_return_horizon=3, target_update_freq=50)
    collector = Collector(algorithm, envs, PrioritizedVectorReplayBuffer(20_000, 4, alpha=0.6, beta=0.4))
    collector.collect(n_step=256, reset_before_collect=True)
    settings = OffPolicyTrainerParams(
        training_collector=collector,
        test_collector=Collector(algorithm, test_envs),
        collection_step_num_env_steps=12,
        update_step_num_gradient_steps_per_sample=0.1,
        **common,
    )
algorithm.run_training(settings)
