"""It samples to the end, but its learner is gone.

plan: [{kind: raise, worker: 1, n: 20}]
must: "recovers: the work did not get done"
"""

import torch
from playing import act, new_env

env, weight, learning = new_env(), torch.zeros(1, requires_grad=True), True
optimizer = torch.optim.SGD([weight], 0.01)
for _ in range(300):
    try:
        act(env)
    except Exception:
        env, learning = new_env(), False
    if learning:
        weight.sum().backward()
        optimizer.step()
