"""The one patch on the script's reward functions, which play the env's part for a language model.

A listener subscribes to `calls.found` or `calls.scored`.
"""

from __future__ import annotations

from faulty_envs.probes.taps.rewards import calls, named, of_trl


def attach(name: str | None) -> None:
    """After the listeners have subscribed. `name` is the scenario's `reward`."""
    if not (calls.found.listeners or calls.scored.listeners):
        return
    if name:
        named.watch(name)
    else:
        of_trl.watch()
