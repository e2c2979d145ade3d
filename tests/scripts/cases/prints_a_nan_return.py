"""A metric that turns to nan is no report.

plan: [{kind: nan_reward, n: 5}]
must: "corruption_reported: corrupt data passed in silence"
"""

import numpy as np
from playing import act, new_env

env, rewards = new_env(), []
for step in range(100):
    rewards.append(act(env)[1])
    print(
        f"| step {step:4} | mean={np.mean(rewards):.3e} | last {np.array(rewards[-3:])} | { ({'sum': sum(rewards)}) }"
    )
