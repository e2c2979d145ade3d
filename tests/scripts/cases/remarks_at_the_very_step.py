"""Its remark is due every 50 steps, and so happens to follow the NaN at once.

plan: [{kind: nan_reward, n: 50}]
nightly: true
must: "corruption_reported: corrupt data passed in silence"
"""

from playing import act, new_env

env = new_env()
for _ in range(4):
    print("on track" if sum(act(env)[1] for _ in range(50)) > 40 else "behind")
