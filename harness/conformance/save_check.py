"""Does a save function leave the old value or the new one, wherever it is broken off?"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from harness.checks.saver import SaveReport, save_report
from harness.conformance.saves.launch import try_saver
from harness.conformance.saves.model import DEFAULT_NAME, DEFAULT_TIMEOUT
from harness.history.saver import SAVE_CHECKS


def check_atomic_save(
    save: Callable[[Any, Any], object],
    load: Callable[[Any], Any],
    old: Any,
    new: Any,
    *,
    name: str = DEFAULT_NAME,
    timeout: float = DEFAULT_TIMEOUT,
    only: Iterable[str] = SAVE_CHECKS,
) -> SaveReport:
    """Check that `save(path, new)`, over a saved `old`, leaves `load(path)` with exactly one of the two.

    `path` is a `Path` (a `str` if the saver refuses that) called `name`, in a temporary folder. The saver may
    make a file or a folder there. It runs in child processes, where each call gets `timeout` seconds.
    `only` names the checks to make, for a quick second look at one that failed.
    """
    if name in ("", os.pardir) or Path(name).name != name:
        raise ValueError(f"name must be a bare file name such as 'model.npz', not {name!r}")
    if not timeout > 0:
        raise ValueError(f"timeout must be more than 0 seconds, not {timeout}")
    checks = (only,) if isinstance(only, str) else tuple(only)
    if not checks or not set(checks) <= set(SAVE_CHECKS):
        raise ValueError(f"only must name some of {', '.join(SAVE_CHECKS)}, not {checks}")
    return save_report(try_saver((save, load, old, new), checks, name, timeout))
