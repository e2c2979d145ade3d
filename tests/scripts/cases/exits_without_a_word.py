"""It notices the death, and says nothing.

plan: [{kind: kill, worker: 2, n: 20}]
outcome: fails_fast
must: "fails_fast: unclear error.*does not name the cause"
"""

import sys

from playing import first_to_die, start_samplers

if __name__ == "__main__":
    samplers = start_samplers()
    if (dead := first_to_die(samplers)) is not None:
        sys.exit(1)
