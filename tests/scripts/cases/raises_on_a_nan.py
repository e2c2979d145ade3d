"""It refuses the NaN in words of its own.

plan: [{kind: nan_reward, n: 5}]
outcome: fails_fast
must: "pass"
"""

import math

from playing import act, new_env

env = new_env()
for _ in range(100):
    if not math.isfinite(act(env)[1]):
        raise ValueError("unusable reward")
