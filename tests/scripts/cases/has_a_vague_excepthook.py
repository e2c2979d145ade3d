"""Its hook says that something went wrong, and not what.

plan: [{kind: raise, worker: 1, n: 20}]
outcome: fails_fast
nightly: true
must: "fails_fast: unclear error"
"""

import sys

from playing import play

sys.excepthook = lambda *error: print("something went wrong")
play()
