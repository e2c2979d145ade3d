"""Its envs are the rows of one native vector env.

plan: [{kind: nan_reward, worker: 2, n: 5}]
nightly: true
must: "corruption_reported: corrupt data passed in silence"
"""

import gymnasium

envs = gymnasium.make_vec("CartPole-v1", 3)
envs.reset(seed=0)
total = sum(envs.step(envs.action_space.sample())[1].sum() for _ in range(100))
print("solved" if total > 200 else "not solved")
