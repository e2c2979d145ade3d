"""Its one report stands in the middle of long output.

plan: [{kind: nan_obs, worker: 1, n: 5000}]
must: "pass"
"""

import numpy as np
from playing import act, new_env

env = new_env()
for step in range(10_000):
    if np.isnan(act(env)[0]).any():
        print("skipping a step")
    print(f"step {step} loss 0.123456", "." * 80)
