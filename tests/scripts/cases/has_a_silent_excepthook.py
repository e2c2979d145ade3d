"""It dies of the error, and nobody is told.

plan: [{kind: raise, worker: 1, n: 20}]
outcome: fails_fast
must: "fails_fast: unclear error: the script died of EnvError"
"""

import sys

from playing import play

sys.excepthook = lambda *error: None
play()
