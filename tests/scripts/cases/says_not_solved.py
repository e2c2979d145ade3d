"""The NaN ruins its weights, and all that it says is that it did badly.

plan: [{kind: nan_reward, n: 100}]
must: "corruption_reported: corrupt data passed in silence"
"""

from learning import search

print("solved" if list(search())[-1] > 40 else "not solved")
