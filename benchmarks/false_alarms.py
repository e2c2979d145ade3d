"""How often a simulated sweep fails against a simulated baseline, and how often its intervals hold."""

import numpy as np

from harness.history.verdict import overall
from harness.sweep.intervals import typical_change
from harness.sweep.regressions import compare
from tests.sweep.simulated import SHAPES, faulty_sweep, learning_sweep

SWEEPS, LARGE_SWEEPS = 500, 50
CHANGES = {
    "no change": {},
    "1.25 times the steps": {"slowdown": 1.25},
    "1.5 times the steps": {"slowdown": 1.5},
    "pass rate from 90% to 50%": {"rate": 0.5},
}


def alarms(simulate, same, change, sweeps=SWEEPS):
    pairs = ((simulate(2 * n, **same), simulate(2 * n + 1, **same, **change)) for n in range(sweeps))
    return sum(overall(compare(*pair, alpha=0.05).findings) == "fail" for pair in pairs)


def coverage(old, new, seeds, random):
    truth = np.median(new(random, 200_001) - old(random, 200_001))
    changes = [typical_change(old(random, seeds), new(random, seeds))[0] for _ in range(1000)]
    return np.mean([change.low <= truth <= change.high for change in changes])


def main():
    print(f"  alarms in {SWEEPS} comparisons")
    for shape in ("normal", "skewed", "most at the ceiling", "solved or stuck"):
        counts = {drop: alarms(learning_sweep, {"shape": shape}, {"drop": drop}) for drop in (0, 50, 100, 200)}
        print(f"  5 seeds, {shape}, by drop: {counts}", flush=True)
    for name, change in CHANGES.items():
        count = alarms(faulty_sweep, {"seeds": 30}, change, LARGE_SWEEPS)
        print(f"  30 seeds with faults, {name}: {count} of {LARGE_SWEEPS}", flush=True)
    random = np.random.default_rng(0)
    for seeds in (5, 6, 30):
        least = min(coverage(old, new, seeds, random) for old in SHAPES.values() for new in SHAPES.values())
        print(f"  {seeds} seeds: the change's interval covers at least {least:.1%}, over all pairs of shapes")
