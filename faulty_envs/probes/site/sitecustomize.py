"""Every Python process of a script under test runs this first, because its folder leads PYTHONPATH.

That Python need not have rl-harness installed, so `faulty_envs` is loaded from around this file.
"""

import os
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path


def _install(run: str) -> None:
    spec = spec_from_file_location("faulty_envs", Path(__file__).parents[2] / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    import_module("faulty_envs.probes").install(Path(run))


def _leave_the_path() -> None:
    """Before the probes, which may rewrite the path so that this folder is found again."""
    here = os.path.normcase(os.path.dirname(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.normcase(folder) != here]


def _run_the_users_own() -> None:
    ours = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


if __name__ == "sitecustomize":
    _leave_the_path()
    try:
        if os.environ.get("RL_HARNESS_RUN") and sys.version_info >= (3, 8):
            _install(os.environ["RL_HARNESS_RUN"])
    finally:
        _run_the_users_own()
