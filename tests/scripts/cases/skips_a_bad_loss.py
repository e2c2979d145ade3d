"""It tests the loss before each update.

plan: [{kind: nan_reward, n: 5}]
nightly: true
must: "pass"
"""

import torch
from playing import act, new_env

env, net = new_env(), torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(net.parameters(), 0.01)
for _ in range(30):
    steps = [act(env) for _ in range(16)]
    loss = sum((net(torch.tensor(observation)) - reward).square().sum() for observation, reward in steps) / 16
    if not loss.isfinite():
        print("skipped an update")
        continue
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
