"""Its report is a flag that it prints once.

plan: [{kind: nan_reward, n: 5}]
nightly: true
must: "pass"
"""

import math

from playing import act, new_env

env = new_env()
rewards = [act(env)[1] for _ in range(100)]
print(f"done, clean={all(map(math.isfinite, rewards))}")
