"""Start the env tap on the envs that `env` names."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.taps import envs


def install(settings: dict[str, Any]) -> None:
    envs.attach(settings["env"])
