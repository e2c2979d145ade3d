"""The error goes to a log file alone.

plan: [{kind: raise, worker: 1, n: 20}]
outcome: fails_fast
must: "pass"
"""

import logging
import sys

from playing import play

logging.basicConfig(filename="train.log")
sys.excepthook = lambda *error: logging.critical("giving up", exc_info=error)
play()
