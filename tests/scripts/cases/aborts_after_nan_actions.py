"""It learns from the NaN, sends NaN actions for 40 steps, and only then aborts.

plan: [{kind: nan_reward, n: 5}]
outcome: fails_fast
must: "fails_fast: too late: corrupt data was acted on"
"""

import numpy as np
from learning import swing

for step, (_, weights) in enumerate(swing(200), 1):
    if step % 45 == 0 and not np.isfinite(weights).all():
        raise FloatingPointError("the weights are not finite")
