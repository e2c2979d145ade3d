"""Python shows a warning only once.

plan: [{kind: nan_obs, n: 5}, {kind: nan_obs, n: 50}]
must: "pass"
"""

import warnings

import numpy as np
from playing import act, new_env

env = new_env()
for _ in range(200):
    if np.isnan(act(env)[0]).any():
        warnings.warn("observación descartada", stacklevel=1)
