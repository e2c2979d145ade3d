"""An actor-critic that resumes soundly. `--saver`, `--schedule` and `--log` vary its shape; `--bug` breaks it."""

import argparse
import csv
import json
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch

parser = argparse.ArgumentParser()
parser.add_argument("--out", type=Path, default=Path("out"))
parser.add_argument("--saver", default="file")
parser.add_argument("--schedule", default="lambda")
parser.add_argument("--log", default="csv")
parser.add_argument("--bug", action="append", default=[])
parser.add_argument("--iterations", type=int, default=60)
parser.add_argument("--every", type=int, default=5)
parser.add_argument("--sleep", type=float, default=0)
parser.add_argument("--on-sigterm", action="store_true")
parser.add_argument("--no-env", action="store_true")
parser.add_argument("--best", action="store_true", help="also export a model that no start reads")
args = parser.parse_args()
bugs, out = set(args.bug), args.out
out.mkdir(parents=True, exist_ok=True)


class Agent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.actor = torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2))
        self.critic = torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))


class Running:
    def __init__(self):
        self.count, self.mean, self.squares = 0, np.zeros(4), np.zeros(4)

    def __call__(self, observation):
        self.count += 1
        delta = observation - self.mean
        self.mean = self.mean + delta / self.count
        self.squares = self.squares + delta * (observation - self.mean)
        return torch.tensor((observation - self.mean) / np.sqrt(self.squares / self.count + 1e-8), dtype=torch.float32)


agent, running, iteration = Agent(), Running(), 0
optimizer = torch.optim.Adam(agent.parameters(), lr=1e-2)
schedulers = torch.optim.lr_scheduler
scheduler = {
    "lambda": lambda: schedulers.LambdaLR(optimizer, lambda step: 1 - step / args.iterations),
    "cosine": lambda: schedulers.CosineAnnealingLR(optimizer, args.iterations),
    "step": lambda: schedulers.StepLR(optimizer, 1000),
    "by-hand": lambda: None,
}[args.schedule]()


def state():
    parts = {"agent": agent.state_dict(), "optimizer": optimizer.state_dict(), "running": vars(running)}
    return deepcopy(parts | {"iteration": iteration, "scheduler": scheduler and scheduler.state_dict()})


def restore(saved):
    global iteration
    iteration = saved["iteration"]
    weights = {key: value for key, value in saved["agent"].items() if "critic" not in bugs or "critic" not in key}
    agent.load_state_dict(weights, strict=False)
    optimizer.load_state_dict(saved["optimizer"] | ({"state": {}} if "optimizer" in bugs else {}))
    if scheduler and "schedule" not in bugs:
        scheduler.load_state_dict(saved["scheduler"])
    if "mean" in bugs:
        saved["running"]["mean"] = running.mean
    if "normaliser" not in bugs:
        vars(running).update(saved["running"])


def read(path):
    return torch.load(path, weights_only=False)


def save_file(saved):
    if "in-place" in bugs:
        return torch.save(saved, out / "last.pt")
    try:
        torch.save(saved, out / "last.tmp")
    except RuntimeError:
        if "ignores-errors" not in bugs:
            raise
    if "removes-first" in bugs:
        (out / "last.pt").unlink(missing_ok=True)
    try:
        os.replace(out / "last.tmp", out / "last.pt")
    except PermissionError:
        if "gives-up-the-old" in bugs:
            (out / "last.pt").write_bytes(b"")
            raise
        time.sleep(1.5)
        os.replace(out / "last.tmp", out / "last.pt")


def load_file():
    return read(out / "last.pt") if (out / "last.pt").exists() else None


def save_numbered(saved):
    descriptor, temporary = tempfile.mkstemp(dir=out)
    with os.fdopen(descriptor, "wb") as file:
        pickle.dump(saved, file)
        file.flush()
        os.fsync(file.fileno())
    os.replace(temporary, out / f"step_{saved['iteration']}.pkl")
    for old in sorted(out.glob("step_*.pkl"), key=lambda path: int(path.stem[5:]))[:-2]:
        if "sorts-as-text" not in bugs:
            old.unlink()


def load_numbered():
    newest = max(out.glob("step_*.pkl"), key=str if "sorts-as-text" in bugs else os.path.getctime, default=None)
    return newest and pickle.loads(newest.read_bytes())


def save_folder(saved):
    from safetensors.torch import save_file

    final = out / f"checkpoint-{iteration:04}"
    folder = final if "in-place" in bugs else out / "partial"
    if "keeps-leftovers" not in bugs:
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    np.savez(folder / "running.npz", **saved.pop("running"))
    save_file(saved.pop("agent"), folder / "agent.safetensors")
    torch.save(saved, folder / "rest.pt")
    if folder != final and not final.exists():
        folder.rename(final)


def load_folder():
    from safetensors.torch import load_file

    if folder := max(out.glob("checkpoint-*"), default=None):
        parts = {"agent": load_file(folder / "agent.safetensors"), "running": dict(np.load(folder / "running.npz"))}
        return read(folder / "rest.pt") | parts


def save_two_files(saved):
    """Each is atomic, but the pair is not."""
    for name, part in (("agent", saved.pop("agent")), ("rest", saved)):
        torch.save(part, out / "part.tmp")
        os.replace(out / "part.tmp", out / f"{name}.pt")


def load_two_files():
    return read(out / "rest.pt") | {"agent": read(out / "agent.pt")} if (out / "rest.pt").exists() else None


savers = []


def save_in_a_thread(saved):
    while savers:
        savers.pop().join()
    savers.append(threading.Thread(target=save_file, args=(saved,)))
    savers[0].start()


save, load = {
    "file": (save_file, load_file),
    "numbered": (save_numbered, load_numbered),
    "folder": (save_folder, load_folder),
    "two-files": (save_two_files, load_two_files),
    "thread": (save_in_a_thread, load_file),
}[args.saver]


def csv_log():
    path = out / "episodes.csv"
    is_new = not path.exists() or "wipes-log" in bugs
    buffering = -1 if "unflushed" in bugs else 1
    files = [open(path, "w" if is_new else "a", buffering, newline="")]  # noqa: SIM115
    if "shared-log" in bugs:
        files.append(open(path, "w", buffering, newline=""))  # noqa: SIM115
    tables = [csv.DictWriter(file, ["iteration", "loss"], extrasaction="ignore") for file in files]
    for table in tables if is_new else ():
        table.writeheader()
    return lambda row: tables[iteration % len(tables)].writerow(row)


def json_log():
    """It drops the rows that it is about to repeat."""
    path = out / "metrics.jsonl"
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    path.write_text("".join(line for line in lines if json.loads(line)["iteration"] <= iteration))

    def write(row):
        with path.open("a") as file:
            print(json.dumps(row), file=file)

    return write


def tensorboard_log():
    from tensorboardX import SummaryWriter

    if "wipes-log" in bugs:
        shutil.rmtree(out / "events", ignore_errors=True)
    writer = SummaryWriter(str(out / "events"))

    def write(row):
        writer.add_scalar("loss", row["loss"], iteration)
        writer.flush()

    return write


def experience():
    if args.no_env:
        while True:
            yield torch.randn(32, 4), torch.randint(2, (32,))
    import gymnasium

    env = gymnasium.make("CartPole-v1")
    shift = 3 if "mean" in bugs else 0  # a mean of nearly nothing would be no loss
    observation, _ = env.reset()
    while True:
        inputs, actions = [], []
        for _ in range(32):
            inputs.append(running(observation + shift))
            actions.append(torch.multinomial(agent.actor(inputs[-1]).softmax(0), 1)[0])
            observation, _, terminated, truncated, _ = env.step(int(actions[-1]))
            if terminated or truncated:
                observation, _ = env.reset()
        yield torch.stack(inputs), torch.stack(actions)


if "never-loads" not in bugs and (saved := load()):
    restore(saved)
if "colon" in bugs:
    (out / "pkg:Maze/v1").mkdir(parents=True, exist_ok=True)
kinds = {"csv": csv_log, "json": json_log, "tensorboard": tensorboard_log}
logs = [kinds[name]() for name in args.log.split(",") if name != "none"]
warnings, batches, resumed_at = [], experience(), iteration
if args.on_sigterm:
    signal.signal(signal.SIGTERM, lambda *_: warnings.append(True))

while iteration < args.iterations:
    if scheduler is None:
        done = iteration - resumed_at if "schedule" in bugs else iteration
        optimizer.param_groups[0]["lr"] = 1e-2 * (1 - done / args.iterations)
    inputs, actions = next(batches)
    advantages = -inputs[:, 2].abs() - agent.critic(inputs)[:, 0]
    surprise = torch.nn.functional.cross_entropy(agent.actor(inputs), actions, reduction="none")
    loss = (surprise * advantages.detach()).mean() + advantages.square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if scheduler:
        scheduler.step()
    iteration += 1
    late = {"score": 1.5} if "late-metric" in bugs and iteration > 1 else {}
    for log in logs:
        log({"iteration": iteration, "loss": loss.item(), **late})
    if args.best:
        torch.save(agent.state_dict(), out / "best.pt")
        (out / "status.json").write_text(json.dumps({"iteration": iteration}))
    if warnings or (args.every and iteration % args.every == 0):
        save(state())
    if warnings:
        sys.exit()
    time.sleep(args.sleep)
