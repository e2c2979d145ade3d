"""It has names for its workers, and no English.

plan: [{kind: kill, worker: 2, n: 20}]
outcome: fails_fast
must: "pass"
"""

import sys

from playing import first_to_die, start_samplers

if __name__ == "__main__":
    samplers = start_samplers()
    if (dead := first_to_die(samplers)) is not None:
        sys.exit(f"Sammler {['links', 'rechts'][dead]} ist abgestürzt")
