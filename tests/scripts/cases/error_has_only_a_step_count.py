"""The count differs by worker, but it is no name.

plan: [{kind: kill, worker: 2, n: 20}]
outcome: fails_fast
must: "fails_fast: unclear error.*does not name worker"
"""

import multiprocessing
import sys

from playing import act, new_env


def serve(pipe):
    env = new_env()
    while pipe.recv():
        pipe.send(act(env)[1])


if __name__ == "__main__":
    pipes = []
    for _ in range(2):
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
        theirs.close()
        pipes.append(ours)
    for step, pipe in enumerate(pipes * 50):
        try:
            pipe.send(True)
            pipe.recv()
        except (EOFError, OSError):
            sys.exit(f"a sampler died after {step} steps")
