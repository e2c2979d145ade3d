"""A script's training time under idle probes, over its time without them.

Each script times its own training loop, in processor seconds. Runs alternate, and the median of the pairs is given.
"""

import re
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import harness
from benchmarks.timing import timed

LEARNERS = Path(__file__).parents[1] / "tests" / "scripts" / "learners"
NEEDS = {"single_file": "torch", "sb3": "stable_baselines3", "with_torchrl": "torchrl"}
STEPS, PAIRS = 4096, 11


def seconds(output):
    return float(re.search(r"^seconds (\S+)", output, re.MULTILINE)[1])


def ratio(script, out):
    never_due = {"plan": [{"kind": "raise", "n": 10**9}]}
    probed = harness.run({"command": [sys.executable, str(script), str(STEPS)], "faults": never_due}, out=out)
    return seconds((probed.run_dir / "output.txt").read_text()) / seconds(timed(script, STEPS)[1])


def main():
    for name, package in NEEDS.items():
        if not find_spec(package):
            print(f"  {name}: needs {package}")
            continue
        with tempfile.TemporaryDirectory() as out:
            ratios = [ratio(LEARNERS / f"{name}.py", out) for _ in range(PAIRS)]
        print(f"  {name}: {median(ratios):.3f} of the bare script ({min(ratios):.2f} to {max(ratios):.2f})", flush=True)
