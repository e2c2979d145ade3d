"""A watchdog leaves the thread behind, and goes on with a new env.

plan: [{kind: hang, worker: 1, n: 20}]
must: "pass"
"""

import threading

from playing import play

while True:
    thread = threading.Thread(target=play, args=(100,), daemon=True)
    thread.start()
    thread.join(1)
    if not thread.is_alive():
        break
    print("no answer, so a new sampler")
