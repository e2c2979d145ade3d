"""The later crash does not report the NaN.

plan: [{kind: nan_reward, worker: 1, n: 5}, {kind: raise, worker: 1, n: 95}]
outcome: fails_fast
must: "corruption_reported: corrupt data"
"""

from playing import play

play(100)
