"""Its counter leaves 0 in any bad run.

plan: [{kind: nan_reward, n: 100}]
nightly: true
must: "corruption_reported: corrupt data passed in silence"
"""

from learning import search

means = list(search())
print(f"rounds={len(means)} poor={sum(not mean > 30 for mean in means[-3:])}")
