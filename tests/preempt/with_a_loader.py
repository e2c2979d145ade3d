"""A learner with no env, which resumes bit for bit. The options vary when it saves and how it counts its steps."""

import argparse
import datetime
import itertools
import os
import signal
import sys
import threading
import time

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--forget", action="append", default=[], choices=["place", "scaler", "penalty", "steps"])
parser.add_argument("--save-every", type=int, default=10)
parser.add_argument("--hourly", choices=["time", "datetime", "timer"])
parser.add_argument("--on-signal", help="it saves and ends on this one")
parser.add_argument("--count", default="on", choices=["on", "from-zero"])
parser.add_argument("--steps", type=int, default=100_000)
args = parser.parse_args()

torch.manual_seed(0)
inputs = torch.randn(4000, 8)
loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(inputs, inputs.sum(1, keepdim=True)), 8)
net = torch.nn.Linear(8, 1)
optimizer, scaler = torch.optim.Adam(net.parameters(), 1e-2), torch.amp.GradScaler("cpu", 2.0, growth_interval=5)
start, place, control = 0, 0, {"penalty": 0.2}
if os.path.exists("last.pt"):
    saved = torch.load("last.pt")
    net.load_state_dict(saved["net"])
    optimizer.load_state_dict(saved["optimizer"])
    if "scaler" not in args.forget:
        scaler.load_state_dict(saved["scaler"])
    start, place = (0 if name in args.forget else saved[name] for name in ("steps", "place"))
    control = control if "penalty" in args.forget else saved["control"]

warned, is_due, saved_at = False, threading.Event(), (time.time(), datetime.datetime.now())


def warn(*_):
    global warned
    warned = True


def ring_hourly():
    while not threading.Event().wait(3600):
        is_due.set()


def is_time_to_save(steps):
    if args.hourly == "time":
        return time.time() - saved_at[0] > 3600
    if args.hourly == "datetime":
        return datetime.datetime.now() - saved_at[1] > datetime.timedelta(hours=1)
    return is_due.is_set() if args.hourly else args.save_every and steps % args.save_every == 0


if args.on_signal:
    signal.signal(signal.Signals[args.on_signal], warn)
if args.hourly == "timer":
    threading.Thread(target=ring_hourly, daemon=True).start()
batches = itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), place, None)
base = start if args.count == "from-zero" else 0
first, end = start - base, args.steps - base
for index in range(first, end):
    data, goal = next(batches)
    weight_of_error = 1 + 1 / (base + index + 1)
    optimizer.zero_grad()
    loss = weight_of_error * (net(data) - goal).square().mean() + control["penalty"] * net.weight.square().sum()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update(min(scaler.get_scale() * 1.01, 1024.0))
    control["penalty"] *= 0.99
    place = (place + 1) % len(loader)
    time.sleep(0.003)
    if warned or is_time_to_save(base + index + 1):
        parts = {"net": net.state_dict(), "optimizer": optimizer.state_dict(), "scaler": scaler.state_dict()}
        torch.save(parts | {"steps": base + index + 1, "place": place, "control": control}, "last.tmp")
        os.replace("last.tmp", "last.pt")
        saved_at = time.time(), datetime.datetime.now()
        is_due.clear()
    if warned:
        sys.exit()
