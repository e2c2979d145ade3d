"""TorchRL's PPO, on a batched env of the script's own. Arguments: rows and rounds."""

import sys

import torch
from points import for_torchrl
from tensordict.nn import NormalParamExtractor, TensorDictModule
from torch import nn
from torchrl.envs import RewardSum, TransformedEnv
from torchrl.modules import MLP, IndependentNormal, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

torch.manual_seed(0)
torch.set_num_threads(1)
env = TransformedEnv(for_torchrl(int(sys.argv[1])), RewardSum())
spread = TensorDictModule(
    nn.Sequential(MLP(2, 4, num_cells=[32]), NormalParamExtractor()), ["observation"], ["loc", "scale"]
)
actor = ProbabilisticActor(spread, ["loc", "scale"], distribution_class=IndependentNormal, return_log_prob=True)
critic = ValueOperator(MLP(2, 1, num_cells=[32]))
advantage, loss = GAE(gamma=0.99, lmbda=0.95, value_network=critic), ClipPPOLoss(actor, critic)
optimizer = torch.optim.Adam(loss.parameters(), 3e-3)

for _ in range(int(sys.argv[2])):
    with torch.no_grad():
        batch = advantage(env.rollout(64, actor, break_when_any_done=False))
    losses = loss(batch.reshape(-1))
    optimizer.zero_grad()
    (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
    optimizer.step()
