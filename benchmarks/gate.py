"""How often five real runs a side are called a regression: of an unchanged script, and of a broken one."""

import random
import tempfile
from itertools import combinations
from pathlib import Path
from statistics import fmean

from benchmarks.timing import timed
from harness.history.verdict import overall
from harness.sweep.records import read_records
from harness.sweep.regressions import compare
from tests.sweep.learners import DEFECTS, write_learner

UNCHANGED_RUNS = {"dqn": 20, "ppo": 10, "sb3": 10}
SIDE, DRAWS = 5, 500


def sweep(folder, learner, defect, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    timed("-m", "harness", "sweep", write_learner(folder, learner, defect), f"--seeds={seeds}", "--out=out", cwd=folder)
    return read_records(folder / "out/results.json")


def alarms(pairs):
    verdicts = [overall(compare(old, new, alpha=0.05).findings) for old, new in pairs]
    return f"{verdicts.count('fail')} of {len(verdicts)}"


def mean_return(runs):
    return f"mean final return {fmean(run.final_return for run in runs):.0f}"


def measure(folder, learner):
    sound = sweep(folder / "unchanged", learner, None, UNCHANGED_RUNS[learner])
    sweeps = [sound[first : first + SIDE] for first in range(0, len(sound), SIDE)]
    in_order = [pair for old, new in combinations(sweeps, 2) for pair in ((old, new), (new, old))]
    draws = [random.Random(n).sample(sound, 2 * SIDE) for n in range(DRAWS)]
    drawn = [(runs[:SIDE], runs[SIDE:]) for runs in draws]
    print(f"  {learner}, unchanged, {mean_return(sound)}: {alarms(in_order)} in order, {alarms(drawn)} drawn")
    for defect in DEFECTS[learner]:
        broken = sweep(folder / defect, learner, defect, SIDE)
        same_seeds, any_seeds = alarms([(sweeps[0], broken)]), alarms((old, broken) for old, _ in drawn)
        print(f"    {defect}, {mean_return(broken)}: {same_seeds} on the same seeds, {any_seeds} drawn", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for learner in UNCHANGED_RUNS:
            measure(Path(folder, learner), learner)
