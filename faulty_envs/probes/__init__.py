"""Small patches that watch an unchanged script from inside, one module for each thing watched.

They run in the script's own Python, which may be as old as 3.9 and hold none of our packages. So they import only the
standard library, and attach when the script imports their subject.
"""

from __future__ import annotations

import json
import os
from importlib import import_module
from pathlib import Path

from faulty_envs import journal

#: In the run directory: the listeners to install, by module name, each with its settings.
ORDERS = "probes.json"
TOP_VARIABLE = "RL_HARNESS_TOP"


def install(run: Path) -> None:
    os.environ.setdefault(TOP_VARIABLE, str(os.getpid()))
    journal.current()  # from here on, a hang leaves a stack
    try:
        for name, settings in json.loads((run / ORDERS).read_bytes()).items():
            import_module(f"{__name__}.listeners.{name}").install(settings)
    except Exception as error:  # Python would go on, with half a guard
        import_module(f"{__name__}.own_errors").report(error)
        os._exit(1)


def is_top() -> bool:
    """No Python process of the script stands above this one, though a shell or a launcher may."""
    return os.environ.get(TOP_VARIABLE) == str(os.getpid())
