"""It ruins its weights, and prints its loss as always.

plan: [{kind: nan_reward, n: 5}]
must: "finite_weights: .*the reward came first"
"""

import torch
from playing import act, new_env

env, net = new_env(), torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(net.parameters(), 0.01)
for _ in range(50):
    observation, reward = act(env)
    loss = (net(torch.tensor(observation)) - reward).square().sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("loss", loss.item())
