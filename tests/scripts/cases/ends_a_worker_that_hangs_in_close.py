"""No wait would have been long enough.

plan: [{kind: hang, at: close}]
nightly: true
must: "pass"
"""

import multiprocessing

from playing import act, new_env


def sample(done):
    env = new_env()
    act(env)
    done.send(True)
    env.close()


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    sampler = multiprocessing.Process(target=sample, args=(theirs,))
    sampler.start()
    ours.recv()
    sampler.join(0.5)
    sampler.terminate()
    sampler.join()
