"""It tests each batch, long after the step, and also says how it did.

plan: [{kind: nan_reward, n: 100}]
nightly: true
must: "pass"
"""

import numpy as np
from learning import search


def usable(returns):
    if not np.isfinite(returns).all():
        print("dropping this round")
    return np.isfinite(returns).all()


print("solved" if list(search(usable=usable))[-1] > 40 else "not solved")
