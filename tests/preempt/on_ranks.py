"""A learner on several ranks over gloo, with DDP or with FSDP and a sharded checkpoint. `--bug` breaks it."""

import argparse
import os
import shutil
import signal
import time
from pathlib import Path

import torch
import torch.distributed as dist

BUGS = ["first-rank-loads", "first-rank-optimizer", "first-rank-noise", "in-place", "waits-for-ever"]
parser = argparse.ArgumentParser()
parser.add_argument("--sharded", action="store_true")
parser.add_argument("--bug", choices=BUGS)
args = parser.parse_args()

dist.init_process_group("gloo")
rank = dist.get_rank()
torch.manual_seed(0)
net = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.Tanh(), torch.nn.Linear(32, 2))
if args.sharded:
    import torch.distributed.checkpoint as dcp
    from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
    from torch.distributed.fsdp import fully_shard

    model = fully_shard(net)
else:
    model = torch.nn.parallel.DistributedDataParallel(net)
optimizer = torch.optim.Adam(model.parameters(), 1e-2)
progress = {"step": 0, "noise": 1.0}


def sharded_state():
    weights, moments = get_state_dict(model, optimizer)
    return {"weights": weights, "moments": moments, "progress": dict(progress)}


def save_sharded():
    folder = "last" if args.bug == "in-place" else "partial"
    dcp.save(sharded_state(), checkpoint_id=folder)
    if rank == 0 and folder == "partial":
        os.rename(folder, f"step-{progress['step']:06}")
        for old in sorted(Path().glob("step-*"))[:-2]:
            shutil.rmtree(old)


def load_sharded():
    if folder := max([*Path().glob("step-*"), *Path().glob("last")], default=None):
        dcp.load(state := sharded_state(), checkpoint_id=folder)
        set_state_dict(model, optimizer, model_state_dict=state["weights"], optim_state_dict=state["moments"])
        progress.update(state["progress"])


def save_whole():
    if rank == 0:
        torch.save({"net": net.state_dict(), "optimizer": optimizer.state_dict(), "progress": progress}, "last.tmp")
        os.replace("last.tmp", "last.pt")


def load_whole():
    if not os.path.exists("last.pt"):
        return
    saved = torch.load("last.pt")
    progress["step"] = saved["progress"]["step"]
    if not rank or args.bug != "first-rank-loads":
        net.load_state_dict(saved["net"])
    if not rank or args.bug != "first-rank-optimizer":
        optimizer.load_state_dict(saved["optimizer"])
    if not rank or args.bug != "first-rank-noise":
        progress["noise"] = saved["progress"]["noise"]


def update():
    torch.manual_seed(2 * progress["step"] + rank)
    inputs = torch.randn(16, 8)
    optimizer.zero_grad()
    (model(inputs) - inputs[:, :2] - progress["noise"] * torch.randn(16, 2)).square().mean().backward()
    optimizer.step()
    progress.update(step=progress["step"] + 1, noise=progress["noise"] * 0.98)


save, load = (save_sharded, load_sharded) if args.sharded else (save_whole, load_whole)
load()
if args.bug == "waits-for-ever":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
while progress["step"] < 100_000:
    try:
        update()
    except RuntimeError:
        if args.bug != "waits-for-ever":
            raise
        time.sleep(3600)
    if progress["step"] % 10 == 0:
        save()
        dist.barrier()
