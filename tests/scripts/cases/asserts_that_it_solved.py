"""It trains on the NaN, and fails only for its bad result.

plan: [{kind: nan_reward, n: 100}]
outcome: fails_fast
nightly: true
must: "fails_fast: unclear error"
"""

from learning import search

assert list(search())[-1] > 40, "not solved"
