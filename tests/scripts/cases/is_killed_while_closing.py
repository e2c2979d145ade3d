"""Its own process dies in `close`.

plan: [{kind: kill, at: close}]
must: "clean_shutdown: "
"""

from playing import act, new_env

env = new_env()
act(env)
env.close()
