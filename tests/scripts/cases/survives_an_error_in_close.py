"""It notes the error, and exits well.

plan: [{kind: raise, at: close}]
must: "pass"
"""

from playing import act, new_env

env = new_env()
act(env)
try:
    env.close()
except Exception as error:
    print("could not close:", error)
