"""It gets over the crash, and then raises on purpose, as it would with no fault.

plan: [{kind: raise, worker: 1, n: 20}]
outcome: fails_fast
must: "fails_fast: unclear error"
"""

from playing import play_through_crashes

play_through_crashes()
raise RuntimeError("the worker's return is too low")
