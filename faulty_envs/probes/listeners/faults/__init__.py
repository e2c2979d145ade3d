"""Inject the faults into the script's envs, and keep their score."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.listeners.faults import turns
from faulty_envs.probes.listeners.faults.watchers import Watchers
from faulty_envs.probes.taps import envs


def install(settings: dict[str, Any]) -> None:
    watchers = Watchers(settings)
    if watchers.see_making:
        envs.on_making(watchers.at_making)
    envs.on_use(watchers.at_first_use)
    if watchers.recipe.has_faults:  # without faults, no one need wait for a number
        turns.install()
