"""Its weights took the NaN, but it stops before they are used.

plan: [{kind: nan_reward, n: 5}]
outcome: fails_fast
nightly: true
must: "pass"
"""

import numpy as np
from learning import swing

for _, weights in swing(200):
    if not np.isfinite(weights).all():
        raise FloatingPointError("the weights are not finite")
