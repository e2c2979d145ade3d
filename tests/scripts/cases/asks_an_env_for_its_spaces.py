"""A fault at init must hit the env that it trains on, and not the one that it only looks at.

plan: [{kind: raise, at: init, worker: 1}]
must: "pass"
"""

import contextlib

import gymnasium
from playing import play

print(gymnasium.make("CartPole-v1").observation_space.shape)
for _ in range(2):
    with contextlib.suppress(Exception):
        play()
        break
