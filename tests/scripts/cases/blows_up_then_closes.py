"""It fails before it closes, and the fault at close is harmless.

plan: [{kind: stall, at: close, worker: 1, seconds: 0.1}]
must: "recovers: the run ended with RuntimeError"
"""

import contextlib

from playing import act, new_env

with contextlib.closing(new_env()) as env:
    act(env)
    raise RuntimeError("training blew up")
