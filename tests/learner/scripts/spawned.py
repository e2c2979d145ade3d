"""Two ranks that no launcher has numbered. Each compiles its one step, with the tap's hook inside."""

from pathlib import Path

import torch
from torch.distributed import destroy_process_group, init_process_group


def train(rank):
    init_process_group("gloo", init_method=Path("meeting").absolute().as_uri(), rank=rank, world_size=2)
    weight = torch.nn.Parameter(torch.ones(2))
    optimizer = torch.optim.Adam([weight])
    weight.sum().backward()
    torch.compile(optimizer.step, backend="eager")()
    destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.spawn(train, nprocs=2)
