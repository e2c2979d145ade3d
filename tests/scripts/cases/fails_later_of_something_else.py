"""It gets over the crash, and then cannot save.

plan: [{kind: raise, worker: 1, n: 20}]
outcome: fails_fast
must: "fails_fast: unclear error"
"""

import os

from playing import play_through_crashes

play_through_crashes(2000)
os.mkdir("no/such/folder")
