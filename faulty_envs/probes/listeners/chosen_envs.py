"""Start the taps on the envs that `env` names, and on the function that `reward` names."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.taps import envs, rewards


def install(settings: dict[str, Any]) -> None:
    envs.attach(settings["env"])
    rewards.attach(settings.get("reward"))
