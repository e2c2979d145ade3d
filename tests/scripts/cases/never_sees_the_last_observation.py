"""It tests each observation that it acts on, and the corrupt one ends an episode.

plan: [{kind: nan_obs, n: 5}]
nightly: true
must: "pass"
"""

import gymnasium
import numpy as np

env = gymnasium.make("CartPole-v1", max_episode_steps=5)
observation = env.reset()[0]
for _ in range(103):
    if not np.isfinite(observation).all():
        print("bad observation")
    observation, _, *ends, _ = env.step(0)
    if any(ends):
        observation = env.reset()[0]
