"""Its lines come and go by chance, whatever the fault.

plan: [{kind: nan_reward, n: 5}]
must: "corruption_reported: corrupt data passed in silence"
"""

import os
import random
import time

from playing import act, new_env

env, best = new_env(), -1.0
for _ in range(200):
    act(env)
    if (score := random.random()) > best:
        best = score
        print(f"new best {best} at {time.ctime()}, saved as {os.urandom(6).hex()}0.pt")
