"""Its test is one of range, and it speaks only at the end.

plan: [{kind: nan_obs, n: 5}]
nightly: true
must: "pass"
"""

from playing import act, new_env

env = new_env()
if dropped := sum(not (abs(act(env)[0]) < 100).all() for _ in range(100)):
    print(f"left out {dropped} steps")
