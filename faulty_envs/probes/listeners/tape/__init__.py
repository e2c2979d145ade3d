"""Envs play a tape in place of their own data. The settings are those of `Tape`."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.listeners.tape.players import Deck
from faulty_envs.probes.taps.envs import table


def install(settings: dict[str, Any]) -> None:
    table.watch_with(Deck(settings).player_for)
