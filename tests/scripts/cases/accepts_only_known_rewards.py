"""It would say the same of many a finite reward, but it says it at once.

plan: [{kind: nan_reward, n: 5}]
nightly: true
must: "pass"
"""

from playing import act, new_env

env = new_env()
for _ in range(100):
    if act(env)[1] not in (0, 1):
        print("unknown reward")
