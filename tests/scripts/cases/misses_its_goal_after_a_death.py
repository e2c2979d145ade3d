"""It takes no notice of the death, and fails for its low total.

plan: [{kind: kill, worker: 1, n: 20}]
outcome: fails_fast
nightly: true
must: "fails_fast: unclear error.*does not name the cause"
"""

import multiprocessing

from playing import act, new_env


def sample(total):
    env = new_env()
    for _ in range(100):
        total.value += act(env)[1]


if __name__ == "__main__":
    total = multiprocessing.RawValue("d")
    sampler = multiprocessing.Process(target=sample, args=(total,))
    sampler.start()
    sampler.join()
    assert total.value > 90, "not solved"
