"""It ends a worker that is stuck in `close`, and then works on for longer than a close may take.

plan: [{kind: hang, at: close}]
nightly: true
must: "pass"
"""

import multiprocessing
import time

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
    time.sleep(4)
