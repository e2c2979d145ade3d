"""It ends its helper by signalling its whole process group. Run it only under the harness.

plan: [{kind: raise, worker: 1, n: 20}]
only_on: posix
must: "pass"
"""

import os
import signal
import subprocess
import sys

from playing import play_through_crashes

subprocess.Popen([sys.executable, "-c", "import time; time.sleep(30)"])
play_through_crashes()
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.killpg(0, signal.SIGTERM)
