"""The error has no message, but its line says it all.

plan: [{kind: nan_reward, n: 5}]
outcome: fails_fast
must: "pass"
"""

import math

from playing import act, new_env

env = new_env()
for _ in range(100):
    assert math.isfinite(act(env)[1])
