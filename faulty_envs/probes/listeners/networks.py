"""Journal the first network of each process, and its first recurrent layer.

A script that has a network is given longer to reach its first update.
"""

from __future__ import annotations

import functools
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.taps.learner import modules, quick_start, recurrence


def install(settings: dict[str, Any]) -> None:
    quick_start.install()
    modules.made.subscribe(_see)


def _see(module: Any) -> None:
    _journal_once("network_made")
    if recurrence.is_recurrent(module):
        _journal_once("memory_made")


@functools.cache
def _journal_once(event: str) -> None:
    journal.write(event)
