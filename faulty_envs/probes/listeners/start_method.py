"""Force one way of starting processes on the script's `multiprocessing`, whichever it asks for."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.taps import processes


def install(settings: dict[str, Any]) -> None:
    processes.force_start_method(settings["method"])
