"""TorchRL: `ppo` with GAE and a replay buffer of minibatches, or `sac`, whose critics run under vmap."""

import sys

import torch
from tensordict.nn import NormalParamExtractor, TensorDictModule
from torchrl.collectors import Collector
from torchrl.data import LazyTensorStorage, ReplayBuffer, SamplerWithoutReplacement
from torchrl.envs import GymEnv, StepCounter, TransformedEnv
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal, ValueOperator
from torchrl.objectives import ClipPPOLoss, SACLoss, SoftUpdate
from torchrl.objectives.value import GAE

env = TransformedEnv(GymEnv("Pendulum-v1"), StepCounter())
network = torch.nn.Sequential(MLP(3, 2, num_cells=[32]), NormalParamExtractor())
module = TensorDictModule(network, ["observation"], ["loc", "scale"])
actor = ProbabilisticActor(
    module, ["loc", "scale"], spec=env.action_spec, distribution_class=TanhNormal, return_log_prob=True
)


def descend(batch):
    sum(value for key, value in loss(batch).items() if key.startswith("loss_")).backward()
    optimizer.step()
    optimizer.zero_grad()


if sys.argv[1] == "ppo":
    critic = ValueOperator(MLP(3, 1, num_cells=[32]), in_keys=["observation"])
    advantage = GAE(gamma=0.99, lmbda=0.95, value_network=critic, average_gae=True)
    loss = ClipPPOLoss(actor, critic, loss_critic_type="l2")
    optimizer = torch.optim.Adam(loss.parameters(), 3e-4)
    memory = ReplayBuffer(storage=LazyTensorStorage(300), sampler=SamplerWithoutReplacement(), batch_size=60)
    for rollout in Collector(env, actor, frames_per_batch=300, total_frames=-1):
        for _ in range(4):
            memory.extend(advantage(rollout).reshape(-1))
            for batch in memory:
                descend(batch)
else:
    loss = SACLoss(
        actor, ValueOperator(MLP(4, 1, num_cells=[32]), in_keys=["observation", "action"]), loss_function="l2"
    )
    optimizer, follower = torch.optim.Adam(loss.parameters(), 3e-4), SoftUpdate(loss, eps=0.99)
    memory = ReplayBuffer(storage=LazyTensorStorage(10_000), batch_size=128)
    for rollout in Collector(env, actor, frames_per_batch=100, total_frames=-1):
        memory.extend(rollout.reshape(-1))
        for _ in range(5):
            descend(memory.sample())
            follower.step()
