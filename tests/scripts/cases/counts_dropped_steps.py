"""Its report is a counter that stays at 0 in a clean run.

plan: [{kind: nan_obs, worker: 1, n: 5}]
must: "pass"
"""

import numpy as np
from playing import act, new_env

env, dropped = new_env(), 0
for _ in range(200):
    dropped += int(np.isnan(act(env)[0]).any())
print(f"steps=200 dropped={dropped}")
