"""Its settings hold words that sound like a report.

plan: [{kind: nan_reward, n: 5}]
must: "corruption_reported: corrupt data passed in silence"
"""

from playing import play

print("settings: infinite_horizon=False, on_nan=warn")
play(100)
print("done; invalid values are not checked")
