"""Journal the stages of each save, and where the script looks for one."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.listeners.saves import log_files, other_writers, python_writers, searches


def install(settings: dict[str, Any]) -> None:
    log_files.install()
    python_writers.install()
    other_writers.install()
    searches.install()
