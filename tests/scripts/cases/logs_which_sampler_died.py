"""Only its log says what happened, and to whom.

plan: [{kind: kill, worker: 2, n: 20}]
outcome: fails_fast
nightly: true
must: "pass"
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
        logging.error("sampler %d died", dead)
        sys.exit(1)
