"""The audit's probe: envs play a tape, chance is pinned, and the learner's updates are watched.

A *frozen* twin records the gradient at every sample and then discards it, so that all such twins keep the same weights.
A *live* twin really learns, and shows what happens to its weights.

Settings: `seed`, `tape` (see `Tape`), and the arguments of either `frozen` or `live`.
"""

from __future__ import annotations

import functools
from typing import Any

from faulty_envs import journal
from faulty_envs.on_import import when_imported
from faulty_envs.probes import envs
from faulty_envs.probes.audit import chance, no_jit, players
from faulty_envs.probes.audit.frozen import Frozen
from faulty_envs.probes.audit.live import Live
from faulty_envs.probes.preempt import quick_start


def install(settings: dict[str, Any]) -> None:
    quick_start.install()
    no_jit.install()
    chance.pin(settings["seed"])
    envs.watch_with(players.Deck({"seed": settings["seed"], **settings["tape"]}).player_for)
    watcher = Live(**settings["live"]) if "live" in settings else Frozen(**settings["frozen"])
    when_imported("torch", watcher.attach)
    when_imported("torch", _note_first_module)


def _note_first_module(torch: Any) -> None:
    """A script that has a network is given longer to reach its first update."""
    init, noted = torch.nn.Module.__init__, False

    @functools.wraps(init)
    def noting_init(module: Any, /, *arguments: Any, **keywords: Any) -> None:
        nonlocal noted
        if not noted:
            noted = True
            journal.write("network_made")
        init(module, *arguments, **keywords)

    torch.nn.Module.__init__ = noting_init
