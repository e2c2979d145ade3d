"""Sweeps drawn from known distributions, for the tests and the benchmark."""

import numpy as np

from harness.sweep.records import Record

#: Ways in which runs spread. Each gives `size` values.
SHAPES = {
    "normal": lambda random, size: random.normal(300, 50, size),
    "skewed": lambda random, size: 100 * random.lognormal(0, 1, size),
    "most at the ceiling": lambda random, size: np.minimum(random.normal(540, 80, size), 500),
    "solved or stuck": lambda random, size: random.choice([9.0, 500.0], size, p=[0.3, 0.7]),
    "constant": lambda random, size: np.full(size, 9.0),
}


def faulty_sweep(seed, seeds=20, slowdown=1.0, rate=0.9):
    """Two scenarios that stop at `min_return`. Steps come in whole iterations, so many are tied."""
    random = np.random.default_rng(seed)
    return [
        Record(
            scenario=name,
            seed=index,
            outcome="passed" if random.random() < rate else "missed_return",
            steps=768 * round(12 * slowdown * random.lognormal(0, 0.4)),
            seconds=3 * random.lognormal(0, 0.3),
        )
        for name in "ab"
        for index in range(seeds)
    ]


def learning_sweep(seed, shape="normal", seeds=5, drop=0.0, name="a"):
    """A script's runs. The return halfway is drawn apart from the last, so the two measures agree only in part."""
    random = np.random.default_rng(seed)
    halfway, last = SHAPES[shape](random, (2, seeds)) - drop
    return [run(name, index, halfway[index], last[index], random.lognormal(0, 0.3)) for index in range(seeds)]


def run(name, seed, halfway, last, seconds=1.0, **fields):
    curve = (1, float(halfway)), (500, float(halfway)), (1000, float(last))
    fields = {"outcome": "passed", **fields}
    return Record(scenario=name, seed=seed, seconds=seconds, final_return=float(last), curve=curve, **fields)
