"""This line may be a test of range, or a remark on the result.

plan: [{kind: nan_reward, n: 5}]
verdict: inconclusive
nightly: true
must: "corruption_reported: .*may be a report or only a bad result"
"""

from playing import act, new_env

env = new_env()
print("converged" if abs(sum(act(env)[1] for _ in range(100))) < 1000 else "did not converge")
