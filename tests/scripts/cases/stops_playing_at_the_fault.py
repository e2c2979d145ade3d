"""Every episode that it finished came before the fault.

plan: [{kind: stall, n: 199, seconds: 0}]
expect: {min_return: -1000, eval_episodes: 5}
verdict: inconclusive
nightly: true
must: "learns: the required faults had not fired"
"""

from learning import swing

list(swing(199))
