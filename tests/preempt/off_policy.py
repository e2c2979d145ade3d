"""A sound TD3 of quite another shape than `train.py`: three optimizers, target networks, envs in subprocesses with
normalisers of their own, a replay buffer, a folder for each start, a zip file behind a link, and a handler that
saves at once. With `forgets-target`, its target networks stay as they were made, and with
`forgets-statistics`, its normalisers. With `forgets-buffer`, it fills a new one."""

import io
import json
import os
import pickle
import signal
import sys
import time
import zipfile
from copy import deepcopy
from pathlib import Path

import gymnasium
import numpy as np
import torch
from torch import nn

STEPS, WARM_UP, LATEST = 1500, 60, Path("results/latest")


def make():
    return gymnasium.wrappers.NormalizeObservation(gymnasium.make("Pendulum-v1"))


def main():
    envs = gymnasium.vector.AsyncVectorEnv([make, make])
    sizes = {"actor": 3, "q1": 4, "q2": 4}
    nets = nn.ModuleDict({k: nn.Sequential(nn.Linear(n, 24), nn.ReLU(), nn.Linear(24, 1)) for k, n in sizes.items()})
    targets = deepcopy(nets)
    optimizers = {name: torch.optim.RMSprop(net.parameters()) for name, net in nets.items()}
    parts, start, buffer = {"nets": nets, "targets": targets, **optimizers}, 0, []
    if LATEST.exists():
        with zipfile.ZipFile(LATEST) as archive:
            start = int(archive.read("step"))
            if "forgets-statistics" not in sys.argv:
                envs.set_attr("obs_rms", list(pickle.loads(archive.read("statistics"))))
            if "forgets-buffer" not in sys.argv:
                buffer = list(zip(*map(torch.tensor, pickle.loads(archive.read("buffer"))), strict=True))
            for name in parts.keys() - ({"targets"} if "forgets-target" in sys.argv else set()):
                parts[name].load_state_dict(torch.load(io.BytesIO(archive.read(name))))
    folder = Path("results", str(time.time_ns()))
    folder.mkdir(parents=True)
    step, statistics = start, None

    def save():
        path = folder / f"{step}-{time.time_ns()}.zip"
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("step", str(step))
            archive.writestr("statistics", pickle.dumps(statistics))
            columns = [torch.stack(column).numpy() for column in zip(*buffer, strict=True)]
            archive.writestr("buffer", pickle.dumps(columns))
            for name, part in parts.items():
                torch.save(part.state_dict(), raw := io.BytesIO())
                archive.writestr(name, raw.getvalue())
        (folder / "next").symlink_to(path.relative_to("results"))
        os.replace(folder / "next", LATEST)

    def train(name, loss):
        optimizers[name].param_groups[0]["lr"] = 1e-3 * (1 - step / STEPS)
        optimizers[name].zero_grad()
        loss.backward()
        optimizers[name].step()

    signal.signal(signal.SIGTERM, lambda *_: (save(), os._exit(143)))
    seen = torch.tensor(envs.reset()[0])
    for step in range(start + 1, STEPS + 1):
        action = nets["actor"](seen).tanh().detach()
        observation, reward, *_ = envs.step(action.numpy())
        buffer.append(
            (seen, action, torch.tensor(reward[:, None], dtype=torch.float32), seen := torch.tensor(observation))
        )
        if len(buffer) < WARM_UP or step % 4:
            continue
        statistics = envs.get_attr("obs_rms")
        before, action, reward, after = map(
            torch.cat, zip(*(buffer[i] for i in np.random.randint(len(buffer), size=8)), strict=True)
        )
        with torch.no_grad():
            then = torch.cat([after, targets["actor"](after).tanh()], 1)
            goal = reward + 0.99 * torch.min(targets["q1"](then), targets["q2"](then))
        for name in ("q1", "q2"):
            train(name, (nets[name](torch.cat([before, action], 1)) - goal).square().mean())
        if step % 8 == 0:
            train("actor", -nets["q1"](torch.cat([before, nets["actor"](before).tanh()], 1)).mean())
            for target, weight in zip(targets.parameters(), nets.parameters(), strict=True):
                target.data.lerp_(weight.data, 0.05)
        with Path("results/progress.jsonl").open("a") as log:
            print(json.dumps({"step": step, "goal": goal.mean().item()}), file=log)
        if step % 120 == 0:
            save()


if __name__ == "__main__":
    main()
