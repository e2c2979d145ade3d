"""Steps that a device lags behind. The third leaves a NaN. Then the script hangs, or exits."""

import sys
import threading
import time

import torch
from acted import OnCuda

torch.Tensor.pin_memory = lambda tensor: tensor
weight = torch.nn.Parameter(torch.full((3,), 3e38).as_subclass(OnCuda))  # a sum of these would overflow
optimizer = torch.optim.SGD([weight], 0.1, foreach=False)
for gradient in (1.0, 1.0, float("nan")):
    weight.grad = torch.full((3,), gradient).as_subclass(OnCuda)
    optimizer.step()
print(time.perf_counter(), flush=True)
device = threading.Timer(0.2, OnCuda.caught_up.set)
device.daemon = True
device.start()
if "hang" in sys.argv:
    threading.Event().wait()
