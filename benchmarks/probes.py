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

LEARNERS = Path(__file__).parents[1] / "tests" / "scripts" / "learners"
NEEDS = {"single_file": "torch", "sb3": "stable_baselines3", "with_torchrl": "torchrl"}
STEPS, PAIRS = 8192, 3


def seconds(output):
    return float(re.search(r"^seconds (\S+)", output, re.MULTILINE)[1])


def ratio(script, out):
    never_due = {"plan": [{"kind": "raise", "n": 10**9}]}
    with ThreadPoolExecutor() as beside:
        bare = beside.submit(timed, script, STEPS)
        scenario = {"command": [sys.executable, str(script), str(STEPS)], "faults": never_due}
        probed = harness.run(scenario | {"budget": {"seconds": 600}}, out=out)
    return seconds((probed.run_dir / "output.txt").read_text()) / seconds(bare.result()[1])


def main():
    cores = psutil.Process().cpu_affinity()
    psutil.Process().cpu_affinity(cores[:1])
    for name, package in NEEDS.items():
        if not find_spec(package):
            print(f"  {name}: needs {package}")
            continue
        with tempfile.TemporaryDirectory() as out:
            ratios = [ratio(LEARNERS / f"{name}.py", out) for _ in range(PAIRS)]
        print(f"  {name}: {median(ratios):.3f} of the bare script ({min(ratios):.2f} to {max(ratios):.2f})", flush=True)
    psutil.Process().cpu_affinity(cores)
