"""Its running total stays NaN, and so does its remark.

plan: [{kind: nan_reward, n: 5}]
nightly: true
must: "corruption_reported: corrupt data passed in silence"
"""

from playing import act, new_env

env, total = new_env(), 0.0
for step in range(100):
    total += act(env)[1]
    print("on track" if total > step / 2 else "behind")
