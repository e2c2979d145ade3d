"""It logs the cause and sets a status.

plan: [{kind: raise, worker: 1, n: 20}]
outcome: fails_fast
must: "pass"
"""

import logging
import sys

from playing import play

try:
    play()
except Exception:
    logging.exception("giving up")
    sys.exit(3)
