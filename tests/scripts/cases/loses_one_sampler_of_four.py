"""It goes on with the other three.

plan: [{kind: kill, worker: 2, n: 20}]
must: "recovers: worker 2 never stepped again"
"""

from playing import start_samplers

if __name__ == "__main__":
    for sampler in start_samplers(4, pause=0):
        sampler.join()
