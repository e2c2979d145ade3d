"""It waits for `close` for ever.

plan: [{kind: hang, at: close}]
must: "clean_shutdown: timed out"
"""

from playing import act, new_env

env = new_env()
act(env)
env.close()
