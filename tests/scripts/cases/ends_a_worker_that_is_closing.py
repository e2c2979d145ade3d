"""It does not wait for a slow close.

plan: [{kind: stall, at: close, seconds: 2}]
must: "clean_shutdown: worker 1's env never closed: its process ended"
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
