"""Its one sampler dies early, and the usual evaluation follows.

plan: [{kind: raise, worker: 1, n: 20}]
must: "recovers: worker 1 never stepped again: 29 steps"
"""

from playing import play, start_samplers

if __name__ == "__main__":
    [sampler] = start_samplers(1, steps=2000, pause=0)
    sampler.join()
    play(10)
