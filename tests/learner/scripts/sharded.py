"""Two ranks train a sharded network beside a target, save their shards, and go on from them."""

import argparse
import copy
import itertools
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.fsdp.wrap import ModuleWrapPolicy

parser = argparse.ArgumentParser()
parser.add_argument("way", choices=["fully_shard", "flat", "flat-with-views"])
parser.add_argument("--updates", type=int)
parser.add_argument("--bug", choices=["nan-in-rank-1", "head-left-out"])
args = parser.parse_args()


def shard(network):
    if args.way == "fully_shard":
        for part in (network[0], network[2], network):
            fully_shard(part, mesh=mesh)
        return network
    policy, views = ModuleWrapPolicy({nn.Linear}), args.way == "flat-with-views"
    return FullyShardedDataParallel(
        network, auto_wrap_policy=policy, device_id=torch.device("cpu"), use_orig_params=views
    )


def local(tensors):
    return [tensor.to_local() if hasattr(tensor, "to_local") else tensor for tensor in tensors]


def state():
    moments = [value for weight in trained for value in optimizer.state.get(weight, {}).values()]
    kept = [*q.parameters(), *target.parameters(), *moments]
    return local(tensor.detach() for tensor in kept)


dist.init_process_group("gloo")
rank, mesh = dist.get_rank(), init_device_mesh("cpu", (2,))
torch.manual_seed(0)
q = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 2))
target = shard(copy.deepcopy(q))
q = shard(q)
trained = list(q.parameters())[: -2 if args.bug == "head-left-out" else None]
optimizer = torch.optim.Adam(trained, 1e-2)
torch.manual_seed(rank)
if os.path.exists("last.pt"):
    saved = torch.load("last.pt")[rank]
    for weight in trained:
        if weight.numel():
            moments = {"exp_avg": torch.zeros_like(weight), "exp_avg_sq": torch.zeros_like(weight)}
            optimizer.state[weight] = {"step": torch.zeros(()), **moments}
    for tensor, values in zip(state(), saved, strict=True):
        tensor.copy_(values)

for update in itertools.islice(itertools.count(1), args.updates):
    states = torch.randn(8 + rank, 4)  # batches differ between ranks, as episodes do
    with torch.no_grad():
        wanted = states[:, :2] + 0.5 * target(states)
    if args.way == "fully_shard":
        target.reshard()
    optimizer.zero_grad()
    (q(states) - wanted).square().mean().backward()
    if args.bug == "nan-in-rank-1" and rank == 1 and update == args.updates:
        next(local([weight.grad])[0] for weight in trained if weight.grad is not None).fill_(float("nan"))
    optimizer.step()
    with torch.no_grad():
        for own, source in zip(local(target.parameters()), local(q.parameters()), strict=True):
            own.lerp_(source, 0.1)
    if update % 20 == 0:
        shards = [None, None]
        dist.all_gather_object(shards, [tensor.clone() for tensor in state()])
        if rank == 0:
            torch.save(shards, "last.tmp")
            os.replace("last.tmp", "last.pt")
q.float()  # this swaps each DTensor
dist.barrier()  # or a gloo thread may still be freeing the last tensor as Python exits, which aborts the process
dist.destroy_process_group()
