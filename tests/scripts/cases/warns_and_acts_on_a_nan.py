"""It reports the NaN, and learns from it all the same.

plan: [{kind: nan_reward, n: 5}]
nightly: true
must: "corruption_reported: corrupt data was acted on"
"""

import warnings

import numpy as np
from learning import swing

for reward, _ in swing(100):
    if np.isnan(reward):
        warnings.warn("a reward is not finite", stacklevel=1)
