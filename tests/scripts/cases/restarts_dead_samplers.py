"""A new process takes the dead one's place.

plan: [{kind: kill, worker: 2, n: 20}]
must: "pass"
"""

from playing import first_to_die, start_samplers

if __name__ == "__main__":
    samplers = start_samplers()
    while (dead := first_to_die(samplers)) is not None:
        [samplers[dead]] = start_samplers(1)
