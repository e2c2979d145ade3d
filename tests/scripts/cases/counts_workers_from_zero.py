"""It has its own numbering, and an evaluation env that comes first.

plan: [{kind: kill, worker: 3, n: 20}]
outcome: fails_fast
must: "pass"
"""

from playing import first_to_die, new_env, start_samplers

if __name__ == "__main__":
    evaluation = new_env()
    samplers = start_samplers()
    if (dead := first_to_die(samplers)) is not None:
        raise RuntimeError(f"sampler {dead} ended with {samplers[dead].exitcode}")
