"""TorchRL's DQN."""

import torch
from ending import STEPS, begin, report
from torchrl.envs import GymEnv
from torchrl.modules import MLP, QValueActor
from torchrl.objectives import DQNLoss, SoftUpdate

torch.manual_seed(1)
torch.set_num_threads(1)
env = GymEnv("CartPole-v1")
env.set_seed(1)
actor = QValueActor(MLP(4, 2, num_cells=[64]), spec=env.action_spec)
loss = DQNLoss(actor, action_space=env.action_spec)
follower, optimizer = SoftUpdate(loss, eps=0.99), torch.optim.Adam(loss.parameters(), 1e-3)

began = begin()
for _ in range(STEPS // 64):
    with torch.no_grad():
        batch = env.rollout(64, actor, break_when_any_done=False)
    optimizer.zero_grad()
    loss(batch)["loss"].backward()
    optimizer.step()
    follower.step()
report(actor, began)
