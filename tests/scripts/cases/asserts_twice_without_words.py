"""One bare assertion is for corrupt data, and another for a bad result.

plan: [{kind: nan_reward, n: 100}]
outcome: fails_fast
nightly: true
must: "pass"
"""

import numpy as np
from learning import search


def usable(returns):
    assert np.isfinite(returns).all()
    return True


assert list(search(usable=usable))[-1] > 40
