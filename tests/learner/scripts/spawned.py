"""Two ranks that no launcher has numbered. They train one network through its wrapper, and one past it.

Each compiles its step, with the tap's hook inside.
"""

from pathlib import Path

import torch
from torch.distributed import destroy_process_group, init_process_group


def train(rank):
    init_process_group("gloo", init_method=Path("meeting").absolute().as_uri(), rank=rank, world_size=2)
    sound, bypassed = (torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1)) for _ in range(2))
    optimizer = torch.optim.SGD([*sound.parameters(), *bypassed.parameters()], 0.1)
    step = torch.compile(optimizer.step, backend="eager")
    for _ in range(3):
        data = torch.full((2,), float(rank))
        optimizer.zero_grad()
        (sound(data) + bypassed.module(data)).backward()
        step()
    destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.spawn(train, nprocs=2)
