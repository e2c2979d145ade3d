"""Envs play a tape in place of their own data.

The settings are those of `Tape`, and any of these:

- `real`: no tape is played, and only the ends of the env's own episodes are recorded
- `actions`: each action is recorded
- `striped`: an image has faint stripes, which tell it from every other
- `lopsided`: the upper bounds of the actions are raised
- `tries_bounds`: at the first action that is out of bounds, the real env is tried for whether it limits such actions
- `conventions`: how a batch deals with an episode's end, as `Study` found. Without them, it is studied instead.
- `rewards`: how a language model's rewards are varied, as `rewards.py` lists
"""

from __future__ import annotations

import functools
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import records
from faulty_envs.probes.listeners.tape import actions, limits
from faulty_envs.probes.listeners.tape.batch_player import BatchPlayer
from faulty_envs.probes.listeners.tape.deck import Deck
from faulty_envs.probes.listeners.tape.players import ParallelPlayer, RealEnv, SinglePlayer
from faulty_envs.probes.listeners.tape.rewards import RewardTape
from faulty_envs.probes.listeners.tape.study import Study
from faulty_envs.probes.taps import envs
from faulty_envs.probes.taps.envs.interfaces import Interface
from faulty_envs.probes.taps.rewards import calls


def install(settings: dict[str, Any]) -> None:
    envs.on_use(functools.partial(_watcher_for, Deck(settings)))
    calls.scored.subscribe(RewardTape(settings["seed"], settings.get("rewards")).play)
    if settings.get("lopsided"):
        envs.on_making(actions.make_lopsided)


def _watcher_for(deck: Deck, env: Any, interface: Interface) -> object:
    if deck.settings.get("real"):
        return RealEnv(deck.number_for_a_real_env(), interface)
    limit = limits.time_limit(env)
    known_limit = limit if limit is not None and limits.script_knows(limit) else None
    journal.write("env_taped", taped=interface.name != "aec", limit=limit, known_limit=known_limit)
    if not interface.rows:
        player = {"gymnasium": SinglePlayer, "parallel": ParallelPlayer}.get(interface.name)
        return player(deck, env, interface) if player else None
    if interface.autoreset or "conventions" in deck.settings:
        return BatchPlayer(deck, env, interface)
    return None if records.rank() else Study(interface)
