"""The line about the crash is no report of the NaN.

plan: [{kind: nan_reward, n: 5}, {kind: raise, n: 50}]
must: "corruption_reported: corrupt data passed in silence"
"""

from playing import play_through_crashes

play_through_crashes()
