"""A sampler's own log holds the report, beside a progress bar and a random run name.

plan: [{kind: nan_obs, worker: 2, n: 5}]
nightly: true
must: "pass"
"""

import multiprocessing
import random

import numpy as np
from playing import act, new_env


def sample(index, name):
    env = new_env()
    with open(f"sampler-{index}.out", "w") as log:
        for step in range(300):
            print(f"\r{step} of 300 |{'#' * (step // 10):30}|", end="")
            if not np.isfinite(act(env)[0]).all():
                print(f"[{name}] the observation of this step is unusable", file=log)
        print(f"[{name}] done", file=log)


if __name__ == "__main__":
    name = "".join(random.choices("abcdefgh", k=8))
    samplers = [multiprocessing.Process(target=sample, args=(index, name)) for index in range(2)]
    for sampler in samplers:
        sampler.start()
    for sampler in samplers:
        sampler.join()
