"""An infinite return beats its goal.

plan: [{kind: inf_reward, n: 5}]
nightly: true
must: "corruption_reported: corrupt data passed in silence"
"""

from playing import act, new_env

env = new_env()
if sum(act(env)[1] for _ in range(100)) > 195:
    print("a new record")
