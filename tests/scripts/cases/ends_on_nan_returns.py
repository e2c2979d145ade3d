"""Its last episodes have no finite return, and earlier ones must not stand in.

plan: [{kind: nan_reward, n: 150}]
expect: {min_return: -1000, eval_episodes: 5}
nightly: true
must: "learns: missed the return.*not finite"
"""

from learning import swing

list(swing(400))
