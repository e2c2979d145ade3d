"""The small trainer on 84 x 84 images, over a plain single-process PPO loop with the same network and settings."""

import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

import gymnasium
import numpy as np
import psutil

SHAPE, BATCH, ITERATIONS, EPOCHS, MINIBATCH = (84, 84, 3), 768, 7, 8, 256


class Pictures(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 255, SHAPE, np.uint8)
    action_space = gymnasium.spaces.Discrete(4)

    def __init__(self):
        self._frames = np.random.default_rng(0).integers(256, size=(101, *SHAPE), dtype=np.uint8)

    def reset(self, *, seed=None, options=None):
        self._step = 0
        return self._frames[0], {}

    def step(self, action):
        self._step += 1
        return self._frames[self._step], float(action == 0), self._step == 100, False, {}


def plain_loop():
    import torch
    from torch import nn

    def network(outputs):
        return nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs))

    torch.set_num_threads(1)
    env, inputs = Pictures(), int(np.prod(SHAPE))
    actor, critic = network(4), network(1)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=2e-3)
    seen, actions = torch.zeros(BATCH, inputs), torch.zeros(BATCH, dtype=torch.long)
    rewards, goes_on = np.zeros(BATCH), np.zeros(BATCH)
    observation, _ = env.reset()
    for _ in range(ITERATIONS):
        with torch.no_grad():
            for step in range(BATCH):
                seen[step] = torch.from_numpy(observation.ravel())
                actions[step] = action = torch.multinomial(actor(seen[step]).softmax(0), 1).item()
                observation, rewards[step], over, _, _ = env.step(action)
                goes_on[step] = not over
                if over:
                    observation, _ = env.reset()
            before = actor(seen).log_softmax(1).gather(1, actions[:, None])[:, 0]
            values = critic(seen)[:, 0]
        estimates, advantage, following = np.zeros(BATCH, np.float32), 0.0, 0.0
        for step, value in reversed(list(enumerate(values.tolist()))):
            advantage = 0.1 * rewards[step] - value + 0.98 * goes_on[step] * (following + 0.9 * advantage)
            estimates[step], following = advantage, value
        targets = values + torch.from_numpy(estimates)
        advantages = torch.from_numpy((estimates - estimates.mean()) / (estimates.std() + 1e-8))
        for _ in range(EPOCHS):
            for rows in torch.randperm(BATCH).split(MINIBATCH):
                images = seen[rows]
                ratios = (actor(images).log_softmax(1).gather(1, actions[rows, None])[:, 0] - before[rows]).exp()
                gain = torch.min(ratios * advantages[rows], ratios.clamp(0.8, 1.2) * advantages[rows]).mean()
                optimizer.zero_grad()
                ((critic(images)[:, 0] - targets[rows]).square().mean() - gain).backward()
                optimizer.step()


def small_trainer():
    """A whole run, with its three workers, journals and checks."""
    import harness

    with TemporaryDirectory() as out:
        result = harness.run(
            {"env": "benchmarks.images:Pictures", "budget": {"env_steps": BATCH * ITERATIONS}}, out=out
        )
    assert result.verdict == "pass", result.reason


def measure(name):
    """A new process's seconds; and over all that it starts, their CPU seconds and their greatest memory in MB."""
    start, cpu_seconds, peak = time.perf_counter(), {}, 0
    first = psutil.Popen([sys.executable, "-c", f"from benchmarks.images import {name}; {name}()"])
    while first.poll() is None:
        memory = 0
        for process in (first, *first.children(recursive=True)):
            try:
                cpu_seconds[process.pid] = sum(process.cpu_times()[:2])
                memory += process.memory_info().rss
            except psutil.NoSuchProcess:
                continue
        peak = max(peak, memory)
        time.sleep(0.1)
    assert first.returncode == 0
    return time.perf_counter() - start, sum(cpu_seconds.values()), peak / 2**20


def main(rounds=3):
    pairs = [(measure("small_trainer"), measure("plain_loop")) for _ in range(rounds)]
    for column, unit in enumerate(("s", "s of CPU", "MB resident")):
        ours, plain = (median(pair[side][column] for pair in pairs) for side in (0, 1))
        print(f"  {ours:.1f} {unit}, and the plain loop {plain:.1f}: {ours / plain:.2f} times")
