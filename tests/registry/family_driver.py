"""A user's script: `python family_driver.py START_METHOD`. It prints what its workers find."""

import json
import multiprocessing
import sys

from harness.registry import default_registry, register_env, register_policy

register_env("replaced", lambda: "at import")


def look_up():
    registry = default_registry()
    return [registry.env("replaced")({}), registry.env("late")({"size": 3}), registry.policy("late")()]


def main(method):
    context = multiprocessing.get_context(method)
    register_env("replaced", lambda: "in main")
    with context.Pool(1) as early:
        early.apply_async(int).get(100)
        register_env("late", lambda config: config["size"])
        register_policy("late", lambda: method)
        found = {"early worker": early.apply_async(look_up).get(100)}
    with context.Pool(1) as late:
        found["late worker"] = late.apply_async(look_up).get(100)
        late.close()
        late.join()  # An orderly exit, which runs the worker's exit handlers.
    print(json.dumps(found | {"driver": look_up(), "folder": str(default_registry().store.path)}))


if __name__ == "__main__":
    main(sys.argv[1])
