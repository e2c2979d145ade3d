"""Every Python process of a script under test runs this first, because its folder leads PYTHONPATH.

That Python need not have rl-harness installed, and may have a `harness` of its own, so only `faulty_envs` is used.
"""

import json
import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any


class _Lender:
    """The last finder: it lends our few packages to a Python that lacks them, and nothing else of ours."""

    def __init__(self, folders: "dict[str, str]") -> None:
        self._folders = folders

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> "ModuleSpec | None":
        return PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None


def _install(_: object) -> None:
    try:
        import_module("faulty_envs.script_hook").install(Path(os.environ["RL_HARNESS_RUN"]))
    except ImportError as error:
        print(f"rl-harness: no faults in {sys.executable}: {error}; install msgspec and psutil there", file=sys.stderr)


def _run_the_users_own() -> None:
    here, ours = os.path.dirname(__file__), sys.modules.pop(__name__)
    sys.path[:] = [folder for folder in sys.path if os.path.normcase(folder) != os.path.normcase(here)]
    try:
        import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


if __name__ == "sitecustomize":
    try:
        if os.environ.get("RL_HARNESS_RUN") and sys.version_info >= (3, 10):
            sys.meta_path.append(_Lender(json.loads(os.environ.get("RL_HARNESS_PACKAGES", "{}"))))
            import_module("faulty_envs.on_import").when_imported("gymnasium", _install)
    finally:
        _run_the_users_own()
