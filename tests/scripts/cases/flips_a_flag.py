"""Its report is a flag in a line that it prints anyway.

plan: [{kind: nan_obs, worker: 1, n: 5}]
must: "pass"
"""

import numpy as np
from playing import act, new_env

env = new_env()
for step in range(100):
    print(f"step {step} usable={np.isfinite(act(env)[0]).all()}")
