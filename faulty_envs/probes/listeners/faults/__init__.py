"""Watch the script's envs: inject the faults, and keep the score.

Classes are patched and nothing is wrapped, so the script sees its own types, attributes and wrapper order.
"""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.listeners.faults import turns
from faulty_envs.probes.listeners.faults.watchers import Watchers
from faulty_envs.probes.taps.envs import classes, table
from faulty_envs.probes.taps.envs.choice import Choice


def install(settings: dict[str, Any]) -> None:
    watchers = Watchers(settings)
    table.set_up(Choice(settings["env"]), watchers.at_first_use, watchers.at_making if watchers.see_making else None)
    classes.patch_as_imported(settings["env"], with_making=watchers.see_making)
    if watchers.recipe.has_faults:  # without faults, no one need wait for a number
        turns.install()
