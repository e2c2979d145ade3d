"""Its log has every sampler's number, and nothing of the death.

plan: [{kind: kill, worker: 2, n: 20}]
outcome: fails_fast
nightly: true
must: "fails_fast: unclear error.*does not name the cause"
"""

import logging
import sys

from playing import first_to_die, start_samplers

if __name__ == "__main__":
    logging.basicConfig(filename="train.log", level=logging.INFO)
    samplers = start_samplers()
    for index in range(2):
        logging.info("sampler %d started", index)
    if (dead := first_to_die(samplers)) is not None:
        sys.exit(1)
