"""Break somebody's saver at every point in turn, and see what `load` gives afterwards."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from harness.conformance.saves.launch import run_sweep
from harness.conformance.saves.model import SAVE_CHECKS
from harness.conformance.saves.report import SaveReport
from harness.conformance.saves.values import same

__all__ = ["SAVE_CHECKS", "SaveReport", "check_atomic_save"]


def check_atomic_save(
    save: Callable[[Any, Any], object],
    load: Callable[[Any], Any],
    old: Any,
    new: Any,
    *,
    name: str = "state",
    timeout: float = 30.0,
    only: Iterable[str] = SAVE_CHECKS,
) -> SaveReport:
    """Check that `save(path, new)`, over a saved `old`, leaves `load(path)` with exactly one of the two.

    `path` is a `Path` (a `str` if the saver refuses that) called `name`, in a temporary folder. The saver may
    make a file or a folder there. It runs in child processes, where each call gets `timeout` seconds.
    `only` names the checks to make, for a quick second look at one that failed.
    """
    for role, function in (("save", save), ("load", load)):
        if not callable(function):
            raise TypeError(f"{role} must be a function, not {function!r}")
    if name in ("", os.pardir) or Path(name).name != name:
        raise ValueError(f"name must be a bare file name such as 'model.npz', not {name!r}")
    if not timeout > 0:
        raise ValueError(f"timeout must be more than 0 seconds, not {timeout}")
    checks = (only,) if isinstance(only, str) else tuple(only)
    if not checks or not set(checks) <= set(SAVE_CHECKS):
        raise ValueError(f"only must name some of {', '.join(SAVE_CHECKS)}, not {checks}")
    if same(old, new):
        raise ValueError("old and new are equal, so a lost save could not be told from a good one")
    return SaveReport(run_sweep((save, load, old, new), name, timeout, checks))
