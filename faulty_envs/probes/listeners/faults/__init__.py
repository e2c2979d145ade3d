"""Inject the faults into the script's envs and reward functions, and keep their score."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.listeners.faults import turns
from faulty_envs.probes.listeners.faults.rewards import RewardWatcher
from faulty_envs.probes.listeners.faults.watchers import Watchers
from faulty_envs.probes.taps import envs
from faulty_envs.probes.taps.rewards import calls


def install(settings: dict[str, Any]) -> None:
    watchers = Watchers(settings)
    if watchers.see_making:
        envs.on_making(watchers.at_making)
    envs.on_use(watchers.at_first_use)
    calls.scored.subscribe(RewardWatcher(watchers.rules).see)
    if watchers.recipe.has_faults:  # without faults, no one need wait for a number
        calls.may_block.set()
        turns.install()
