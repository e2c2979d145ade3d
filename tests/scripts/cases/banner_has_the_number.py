"""Only the banner holds the worker's number.

plan: [{kind: kill, worker: 2, n: 20}]
outcome: fails_fast
must: "fails_fast: unclear error.*does not name worker"
"""

from playing import first_to_die, start_samplers

if __name__ == "__main__":
    print("settings: samplers=2")
    samplers = start_samplers()
    if (dead := first_to_die(samplers)) is not None:
        raise RuntimeError("a sampler is gone")
