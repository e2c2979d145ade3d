"""The error that it raises drops the one that it caught.

plan: [{kind: raise, worker: 1, n: 20}]
outcome: fails_fast
must: "fails_fast: unclear error"
"""

from playing import play

try:
    play()
except Exception:
    raise RuntimeError("training failed") from None
