"""A whole sweep of a script, to its report, over the same runs with no harness on the same cores."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.timing import timed
from harness.cli.common import cores
from harness.system.launch import environment
from tests.sweep.learners import write_learner

SEEDS, ROUNDS = 10, 3


def bare(folder):
    def train(seed):  # with one thread, as under the harness
        subprocess.run([sys.executable, "train.py", f"--seed={seed}"], cwd=folder, env=environment(), check=True)

    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(train, range(SEEDS)))


def cost(work):
    """Seconds on the clock, and of CPU in all processes. Windows does not count the latter."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    work()
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def measure(learner, rounds=ROUNDS):
    with tempfile.TemporaryDirectory() as folder:
        words = "-m", "harness", "sweep", write_learner(Path(folder), learner), f"--seeds={SEEDS}"
        pairs = [(cost(lambda: timed(*words, cwd=folder)), cost(lambda: bare(folder))) for _ in range(rounds)]
    for index, clock in enumerate(("on the clock", "of CPU")):
        if seconds := [(swept[index], alone[index]) for swept, alone in pairs if alone[index]]:
            each = ", ".join(f"{swept:.1f} s over {alone:.1f} s" for swept, alone in seconds)
            print(f"  {learner}, {clock}: {median(a / b for a, b in seconds):.2f} times ({each})", flush=True)


def main():
    measure("dqn")
    measure("ppo")
