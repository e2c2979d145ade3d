"""Time to a verdict, and from a crash to the replacement's first step: ours, the floor's and RLlib's, seed by seed."""

import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import harness
from benchmarks.timing import timed
from harness.history.events import Fault
from harness.history.run_dir import read_history

SCENARIO, SEEDS = "cartpole-crashing-ppo", range(5)


def main():
    seconds, recoveries = defaultdict(list), defaultdict(list)
    with TemporaryDirectory() as out:
        harness.run(SCENARIO, seed=len(SEEDS), out=out)  # so that the next are further runs
        for seed in SEEDS:
            for target in ("reference", "rllib"):
                took, line = timed(
                    "-m", "harness", "run", SCENARIO, f"--target={target}", f"--seed={seed}", f"--out={out}", "--json"
                )
                result = json.loads(line)
                history = read_history(Path(result["run_dir"]))
                seconds[target].append(took)
                recoveries[target] += [step.t - f.t for f in history.of(Fault) if (step := history.recovery(f))]
                print(
                    f"  seed {seed}, {target}: {result['verdict']} in {took:.1f} s, {result['env_steps']:,} steps",
                    flush=True,
                )
            seconds["floor"].append(timed(Path(__file__).with_name("floor.py"), seed)[0])
            start = time.perf_counter()
            assert harness.run(SCENARIO, seed=seed, out=out).verdict == "pass"
            seconds["warm"].append(time.perf_counter() - start)
    cold, warm, floor, rllib = (median(seconds[name]) for name in ("reference", "warm", "floor", "rllib"))
    ours, theirs = median(recoveries["reference"]), median(recoveries["rllib"])
    print(f"  RLlib {rllib:.1f} s, floor {floor:.2f} s")
    print(f"  cold {cold:.2f} s: {rllib / cold:.1f} times faster than RLlib, {cold / floor:.2f} of the floor")
    print(f"  warm {warm:.2f} s: {rllib / warm:.1f} times faster than RLlib")
    print(f"  recovery {1000 * ours:.1f} ms, RLlib {theirs:.2f} s: {theirs / ours:.0f} times faster")
