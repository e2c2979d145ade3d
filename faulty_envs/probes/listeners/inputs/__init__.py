"""Learn what happens to an observation between the env and the network."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.listeners.inputs import observations


def install(settings: dict[str, Any]) -> None:
    observations.install()
