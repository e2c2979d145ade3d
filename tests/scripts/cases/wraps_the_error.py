"""One process holds the envs, so no worker need be named.

plan: [{kind: raise, worker: 1, n: 20}]
outcome: fails_fast
must: "pass"
"""

from playing import play

try:
    play()
except Exception as error:
    raise RuntimeError("the simulator failed") from error
