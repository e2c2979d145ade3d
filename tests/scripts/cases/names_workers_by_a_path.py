"""The name is the last part of a path.

plan: [{kind: kill, worker: 2, n: 20}]
outcome: fails_fast
must: "pass"
"""

from playing import first_to_die, start_samplers

if __name__ == "__main__":
    samplers = start_samplers()
    if (dead := first_to_die(samplers)) is not None:
        raise RuntimeError(f"lost /job/sampler/{dead}")
