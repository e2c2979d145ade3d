"""Its steps vary by luck, and the crash costs it one episode.

plan: [{kind: raise, worker: 1, n: 20}]
must: "pass"
"""

import contextlib

import gymnasium

env = gymnasium.make("CartPole-v1")
for _ in range(30):
    env.reset()
    with contextlib.suppress(Exception):
        while not any(env.step(env.action_space.sample())[2:4]):
            pass
