"""It says so, drops the step and makes a new env.

plan: [{kind: nan_obs, worker: 1, n: 5}]
must: "pass"
"""

import numpy as np
from playing import act, new_env

env = new_env()
for _ in range(200):
    if np.isnan(act(env)[0]).any():
        print("bad observation, so a new env")
        env = new_env()
