"""A whole sweep of a script, to its report, over the same runs with no harness on the same cores."""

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


def bare(folder, seeds):
    def train(seed):  # with one thread, as under the harness
        subprocess.run([sys.executable, "train.py", f"--seed={seed}"], cwd=folder, env=environment(), check=True)

    start = time.perf_counter()
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(train, range(seeds)))
    return time.perf_counter() - start


def measure(learner, seeds=SEEDS, rounds=ROUNDS):
    with tempfile.TemporaryDirectory() as folder:
        words = "-m", "harness", "sweep", write_learner(Path(folder), learner), f"--seeds={seeds}"
        pairs = [(timed(*words, cwd=folder)[0], bare(folder, seeds)) for _ in range(rounds)]
    each = ", ".join(f"{swept:.1f} s over {alone:.1f} s" for swept, alone in pairs)
    print(f"  {learner}: {median(swept / alone for swept, alone in pairs):.2f} times ({each})", flush=True)


def main():
    measure("dqn")
    measure("ppo")
