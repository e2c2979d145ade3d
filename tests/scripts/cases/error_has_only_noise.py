"""The error differs from run to run, but not by worker.

plan: [{kind: kill, worker: 2, n: 20}]
outcome: fails_fast
must: "fails_fast: unclear error.*does not name worker"
"""

import random
import time

from playing import first_to_die, start_samplers

if __name__ == "__main__":
    samplers = start_samplers()
    if (dead := first_to_die(samplers)) is not None:
        raise RuntimeError(f"a sampler is gone; job {random.getrandbits(40)} at {time.time()}")
