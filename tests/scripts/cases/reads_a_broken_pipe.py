"""All that its user sees is the end of a pipe.

plan: [{kind: kill, worker: 2, n: 20}]
outcome: fails_fast
only_on: posix
must: "fails_fast: unclear error: EOFError"
"""

import multiprocessing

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
    for _ in range(50):
        for pipe in pipes:
            pipe.send(True)
            pipe.recv()
