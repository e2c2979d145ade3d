"""A learner that hands its saves to a thread or a process, and resumes soundly. `--bug` breaks it."""

import argparse
import copy
import multiprocessing
import os
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--by", default="thread", choices=["thread", "queue", "pool", "process", "mover", "writer"])
parser.add_argument("--pointer", action="store_true", help="a note names the newest file")
parser.add_argument("--before", type=float, default=0, help="seconds that a save takes before its first stage")
parser.add_argument("--within", type=float, default=0, help="and before its last")
parser.add_argument("--every", type=int, default=20)
parser.add_argument("--bug", choices=["one-behind", "in-place", "first-copy", "never-loads"])
args = parser.parse_args()

net = torch.nn.Linear(8, 8)
optimizer = torch.optim.Adam(net.parameters(), 1e-2)


def write(state):
    time.sleep(args.before)
    torch.save(state, f"step_{state['step']}.pt" if args.bug == "in-place" else f"step_{state['step']}.part")


def commit(step):
    if args.bug != "in-place":
        time.sleep(0 if args.pointer else args.within)
        os.replace(f"step_{step}.part", f"step_{step}.pt")
    if args.pointer:
        time.sleep(args.within)
        Path("next.txt").write_text(f"step_{step}.pt")
        os.replace("next.txt", "newest.txt")


def save(state):
    write(state)
    commit(state["step"])


def newest():
    if args.pointer:
        return Path("newest.txt").read_text() if os.path.exists("newest.txt") else None
    paths = sorted(Path().glob("step_*.pt"), key=lambda path: int(path.stem[5:]))
    return (paths[-2:][0] if args.bug == "one-behind" else paths[-1]) if paths else None


def serve():
    while True:
        save(waiting.get())


def hand_over(state):
    global helper
    if args.by == "queue":
        return waiting.put(state)
    if args.by == "pool":
        return pool.submit(save, state)
    if args.by == "writer":
        helper = pool.submit(write, state)
        return None
    if helper:
        helper.join()
    if args.by == "mover":
        write(state)
    work, given = (commit, state["step"]) if args.by == "mover" else (save, state)
    kind = multiprocessing.get_context("fork").Process if args.by == "process" else threading.Thread
    helper = kind(target=work, args=(given,))
    return helper.start()


done, helper, weights, waiting, pool = 0, None, None, queue.Queue(), ThreadPoolExecutor(1)
threading.Thread(target=serve, daemon=True).start()
if args.bug != "never-loads" and (path := newest()):
    saved = torch.load(path)
    net.load_state_dict(saved["net"])
    optimizer.load_state_dict(saved["optimizer"])
    done = saved["step"]
for step in range(done + 1, 1_000_000):
    optimizer.zero_grad()
    (net(torch.randn(4, 8)) - 1).square().mean().backward()
    optimizer.step()
    time.sleep(0.01)
    if step % args.every == 0:
        if weights is None or args.bug != "first-copy":
            weights = copy.deepcopy({"net": net.state_dict(), "optimizer": optimizer.state_dict()})
        hand_over(weights | {"step": step})
    elif args.by == "writer" and helper and step % args.every == args.every * 3 // 4:
        helper.result()
        commit(step - step % args.every)
