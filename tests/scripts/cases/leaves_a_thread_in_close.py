"""It exits while a daemon thread is still closing the env.

plan: [{kind: stall, at: close, seconds: 2}]
nightly: true
must: "clean_shutdown: worker 1's env never closed"
"""

import threading

from playing import act, new_env

env = new_env()
act(env)
closer = threading.Thread(target=env.close, daemon=True)
closer.start()
closer.join(0.5)
