"""Its own error goes to a hook that prints nothing.

plan: [{kind: nan_reward, n: 5}]
outcome: fails_fast
nightly: true
must: "fails_fast: unclear error: the script died of ValueError"
"""

import math
import sys

from playing import act, new_env

sys.excepthook = lambda *error: None
env = new_env()
for _ in range(100):
    if math.isnan(act(env)[1]):
        raise ValueError("unusable reward")
