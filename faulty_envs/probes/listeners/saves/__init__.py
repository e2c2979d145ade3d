"""Journal the stages of each save, and where the script looks for one."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.listeners.saves import other_writers, saves, searches


def install(settings: dict[str, Any]) -> None:
    saves.install()
    other_writers.install()
    searches.install()
