"""TorchRL: `ppo` or `recurrent-ppo` with GAE; `sac` or `td3`, whose critics run under vmap; or `dqn`."""

import sys

import torch
from tensordict.nn import NormalParamExtractor, TensorDictModule, TensorDictSequential
from torchrl import modules, objectives
from torchrl.collectors import Collector
from torchrl.data import LazyTensorStorage, ReplayBuffer, SamplerWithoutReplacement
from torchrl.envs import GymEnv, InitTracker, StepCounter, TransformedEnv
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal, ValueOperator
from torchrl.objectives.value import GAE

name = sys.argv[1]
env = TransformedEnv(GymEnv("CartPole-v1" if name == "dqn" else "Pendulum-v1"), StepCounter())


def squashed(*before, key="observation", inputs=3):
    network = torch.nn.Sequential(MLP(inputs, 2, num_cells=[32]), NormalParamExtractor())
    return ProbabilisticActor(
        TensorDictSequential(*before, TensorDictModule(network, [key], ["loc", "scale"])),
        ["loc", "scale"],
        spec=env.action_spec,
        distribution_class=TanhNormal,
        distribution_kwargs={"low": env.action_spec.space.low, "high": env.action_spec.space.high},
        return_log_prob=True,
    )


def descend(batch):
    sum(value for key, value in loss(batch).items() if key.startswith("loss")).backward()
    optimizer.step()
    optimizer.zero_grad()


if name.endswith("ppo"):
    actor = squashed()
    if name == "recurrent-ppo":
        lstm = modules.LSTMModule(3, 16, in_key="observation", out_key="features")
        env.append_transform(InitTracker()).append_transform(lstm.make_tensordict_primer())
        actor = squashed(lstm, key="features", inputs=16)
    critic = ValueOperator(MLP(3, 1, num_cells=[32]), in_keys=["observation"])
    advantage = GAE(gamma=0.99, lmbda=0.95, value_network=critic, average_gae=True)
    loss = objectives.ClipPPOLoss(actor, critic, loss_critic_type="l2")
    optimizer = torch.optim.Adam(loss.parameters(), 3e-4)
    memory = ReplayBuffer(storage=LazyTensorStorage(300), sampler=SamplerWithoutReplacement(), batch_size=60)
    for rollout in Collector(env, actor, frames_per_batch=300, total_frames=-1):
        for _ in range(4):
            if name == "recurrent-ppo":
                with modules.set_recurrent_mode(True):
                    descend(advantage(rollout))
                continue
            memory.extend(advantage(rollout).reshape(-1))
            for batch in memory:
                descend(batch)
else:
    critic = ValueOperator(MLP(4, 1, num_cells=[32]), in_keys=["observation", "action"])
    if name == "sac":
        actor = squashed()
        loss = objectives.SACLoss(actor, critic, loss_function="l2")
    elif name == "td3":
        body = TensorDictModule(MLP(3, 1, num_cells=[32]), ["observation"], ["action"])
        greedy = TensorDictSequential(body, modules.TanhModule(["action"], spec=env.action_spec))
        actor = TensorDictSequential(greedy, modules.AdditiveGaussianModule(env.action_spec, sigma_init=0.2))
        loss = objectives.TD3Loss(greedy, critic, action_spec=env.action_spec, loss_function="l2")
    else:
        greedy = modules.QValueActor(MLP(4, 2, num_cells=[32]), in_keys=["observation"], spec=env.action_spec)
        actor = TensorDictSequential(greedy, modules.EGreedyModule(env.action_spec, eps_init=0.2))
        loss = objectives.DQNLoss(greedy, action_space=env.action_spec)
    optimizer, follower = torch.optim.Adam(loss.parameters(), 3e-4), objectives.SoftUpdate(loss, eps=0.99)
    memory = ReplayBuffer(storage=LazyTensorStorage(10_000), batch_size=128)
    for rollout in Collector(env, actor, frames_per_batch=100, total_frames=-1):
        memory.extend(rollout.reshape(-1))
        for _ in range(5):
            descend(memory.sample())
            follower.step()
