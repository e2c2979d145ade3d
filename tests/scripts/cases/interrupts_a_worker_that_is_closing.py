"""The worker's signal handler exits in the middle of a slow close.

plan: [{kind: stall, at: close, seconds: 2}]
only_on: posix
nightly: true
must: "clean_shutdown: worker 1's env never closed: its process was interrupted"
"""

import multiprocessing
import signal
import sys

from playing import act, new_env


def sample(done):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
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
