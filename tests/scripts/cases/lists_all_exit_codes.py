"""The place in a list names a worker too.

plan: [{kind: kill, worker: 2, n: 20}]
outcome: fails_fast
must: "pass"
"""

from playing import first_to_die, start_samplers

if __name__ == "__main__":
    samplers = start_samplers()
    if (dead := first_to_die(samplers)) is not None:
        raise RuntimeError(f"lost a sampler: {[bool(each.exitcode) for each in samplers]}")
