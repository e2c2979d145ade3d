"""A NaN is not less than its goal.

plan: [{kind: nan_reward, n: 5}]
must: "corruption_reported: corrupt data passed in silence"
"""

from playing import act, new_env

env = new_env()
print("keep training" if sum(act(env)[1] for _ in range(100)) < 195 else "solved")
