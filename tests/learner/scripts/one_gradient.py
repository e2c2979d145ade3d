"""The same gradient, taken in each of `WAYS` with backward on another thread. Then a CUDA graph is captured."""

import acted
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

acted.run_backward_on_another_thread()
torch.manual_seed(0)
first, middle, head = nn.Linear(4, 16), nn.Sequential(nn.Linear(16, 16), nn.Tanh()), nn.Linear(16, 1)
network = nn.Sequential(first, middle, head)
optimizer = torch.optim.SGD(network.parameters(), 1e-9)
scaler = torch.amp.GradScaler("cpu", init_scale=2.0**40)
states = torch.randn(8, 4)
advantages = torch.logspace(-8, 0, 8)[:, None]  # no one scale of float16 but the right one holds them all


def in_float16():
    with torch.autocast("cpu", torch.float16):
        return network(states).float()


WAYS = {
    "plain": lambda: network(states),
    "reentrant": lambda: checkpoint(network[1:], first(states), use_reentrant=True),
    "not reentrant": lambda: checkpoint(network, states, use_reentrant=False),
    "a library's own checkpoint": lambda: head(acted.Recomputed.apply(middle, first(states))),
    "compiled": lambda: torch.compile(network, backend="aot_eager")(states),
}
for way in WAYS.values():
    optimizer.zero_grad()
    (way() * advantages).sum().backward()
    optimizer.step()
for _ in range(8):  # each overflows, so the scaler skips its step
    optimizer.zero_grad()
    scaler.scale((in_float16() * advantages).sum()).backward()
    scaler.step(optimizer)
    scaler.update()
with acted.capturing():
    network(states).sum().backward()
    optimizer.step()
print("captured")
