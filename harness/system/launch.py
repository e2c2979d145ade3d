"""What the first process of a tree is to run."""

import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from faulty_envs.journal import OUTER_RANK_VARIABLE, RUN_VARIABLE

# Threads only slow networks this small, and a process that has started them cannot fork safely.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
#: Whether a process may fork once it has imported torch. macOS has fork, but its system libraries do not survive one.
FORKS_SAFELY = sys.platform == "linux"


class Launch(NamedTuple):
    """A `command`, or else a `module` of ours, whose `main` is called."""

    output: str  # the file that both of its streams are appended to
    environment: dict[str, str]
    command: tuple[str, ...] = ()
    module: str = ""
    imports: tuple[str, ...] = ()  # for a module: libraries to keep warm, where that is safe
    folder: str | None = None  # its working folder
    litter: str | None = None  # a temporary folder that the owner removes; if the owner dies, the keeper does
    lazy_imports: tuple[str, ...] = ()  # more of `imports`, which the module's `import_libraries` sees to
    guard: dict[str, Any] | None = None  # what the kernel is to hold it to; see `kernel.guard`


def python_calling(module: str) -> list[str]:
    """A command that calls the module's `main`. With no main file, spawned workers have none to import again."""
    home = str(Path(__file__).parents[2])
    find_us = f"import sys; sys.path[:] = filter(None, sys.path); sys.path.append({home!r})"
    return [sys.executable, "-u", "-c", f"{find_us}; from {module} import main; main()"]


def environment(run: Path | None = None) -> dict[str, str]:
    variables = {**ONE_THREAD, "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1", **os.environ}
    variables.pop(RUN_VARIABLE, None)
    if "RANK" in variables:
        variables[OUTER_RANK_VARIABLE] = variables["RANK"]
    return variables | ({RUN_VARIABLE: str(run)} if run else {})
