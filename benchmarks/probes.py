"""A script's training time under idle probes, over its time without them.

Each script times its own training loop, in processor seconds. The two runs of a pair share one core at the same
time, so that the machine's changes of speed fall on both.
"""

import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import psutil

import harness
from benchmarks.timing import timed

TESTS = Path(__file__).parents[1] / "tests"
STEPS, PAIRS = 8192, 5
#: Each script with its arguments, and the package that it needs.
SCRIPTS = {
    "PPO in one file": ([TESTS / "scripts/learners/single_file.py", STEPS], "torch"),
    "Stable-Baselines3": ([TESTS / "scripts/learners/sb3.py", STEPS], "stable_baselines3"),
    "TorchRL": ([TESTS / "scripts/learners/with_torchrl.py", STEPS], "torchrl"),
    "PPO on 4,096 rows": ([TESTS / "batches/ppo.py", "--rows", 4096, "--rounds", 30], "torch"),
}


def seconds(output):
    return float(re.search(r"^seconds (\S+)", output, re.MULTILINE)[1])


def ratio(words, out):
    never_due = {"plan": [{"kind": "raise", "n": 10**9}]}
    with ThreadPoolExecutor() as beside:
        bare = beside.submit(timed, *words)
        scenario = {"command": [sys.executable, *map(str, words)], "faults": never_due}
        probed = harness.run(scenario | {"budget": {"seconds": 600}}, out=out)
    return seconds((probed.run_dir / "output.txt").read_text()) / seconds(bare.result()[1])


def main():
    cores = psutil.Process().cpu_affinity()
    psutil.Process().cpu_affinity(cores[:1])
    for name, (words, package) in SCRIPTS.items():
        if not find_spec(package):
            print(f"  {name}: needs {package}")
            continue
        with tempfile.TemporaryDirectory() as out:
            ratios = [ratio(words, out) for _ in range(PAIRS)]
        print(f"  {name}: {median(ratios):.3f} of the bare script ({min(ratios):.2f} to {max(ratios):.2f})", flush=True)
    psutil.Process().cpu_affinity(cores)
