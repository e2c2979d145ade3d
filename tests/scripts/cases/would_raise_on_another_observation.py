"""It never sees the corrupt one, which ends an episode.

plan: [{kind: nan_obs, n: 5}]
verdict: inconclusive
outcome: fails_fast
nightly: true
must: "fails_fast: the corrupt observation was an episode's last"
"""

import gymnasium
import numpy as np

env = gymnasium.make("CartPole-v1", max_episode_steps=5)
observation = env.reset()[0]
for _ in range(103):
    if not np.isfinite(observation).all():
        raise ValueError("bad observation")
    observation, _, *ends, _ = env.step(0)
    if any(ends):
        observation = env.reset()[0]
