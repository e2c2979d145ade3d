"""Its verdict does not rest on rewards, but on what the ruined policy does.

plan: [{kind: nan_reward, n: 100}]
nightly: true
must: "corruption_reported: corrupt data passed in silence"
"""

import gymnasium
import numpy as np

env, gain = gymnasium.make("CartPole-v1", max_episode_steps=60), np.array([0.0, 0.0, 1.0, 1.0])
for seed in range(5):
    observation, length, done = env.reset(seed=seed)[0], 0, False
    while not done:
        observation, reward, *ends, _ = env.step(int(observation @ gain > 0))
        gain, length, done = gain * (1 + reward / 1e4), length + 1, any(ends)
    print("balanced" if length == 60 else "the pole fell")
