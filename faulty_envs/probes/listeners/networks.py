"""Journal the first network of each process. A script that has one is given longer to reach its first update."""

from __future__ import annotations

import functools
from typing import Any

from faulty_envs import journal
from faulty_envs.on_import import when_imported
from faulty_envs.probes.taps.learner import quick_start


def install(settings: dict[str, Any]) -> None:
    quick_start.install()
    when_imported("torch", _note_first_module)


def _note_first_module(torch: Any) -> None:
    init, noted = torch.nn.Module.__init__, False

    @functools.wraps(init)
    def noting_init(module: Any, /, *arguments: Any, **keywords: Any) -> None:
        nonlocal noted
        if not noted:
            noted = True
            journal.write("network_made")
        init(module, *arguments, **keywords)

    torch.nn.Module.__init__ = noting_init
