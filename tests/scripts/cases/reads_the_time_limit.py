"""It reads a private attribute of Gymnasium's wrapper.

plan: [{kind: raise, worker: 1, n: 20}]
must: "pass"
"""

import gymnasium
from playing import play_through_crashes

env = gymnasium.make("CartPole-v1")
print(env._max_episode_steps)
env.close()
play_through_crashes()
