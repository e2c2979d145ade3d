"""The error is in time, and a thread then holds up the exit.

plan: [{kind: kill, worker: 2, n: 20}]
outcome: fails_fast
must: "fails_fast: .*slow exit"
"""

import threading
import time

from playing import first_to_die, start_samplers

if __name__ == "__main__":
    samplers = start_samplers()
    if (dead := first_to_die(samplers)) is not None:
        threading.Thread(target=time.sleep, args=(60,)).start()
        raise RuntimeError(f"sampler {dead} died")
