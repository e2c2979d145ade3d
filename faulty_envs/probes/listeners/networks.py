"""Journal the first network of each process. A script that has one is given longer to reach its first update."""

from __future__ import annotations

import functools
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.taps.learner import modules, quick_start


def install(settings: dict[str, Any]) -> None:
    quick_start.install()
    modules.made.subscribe(lambda module: _journal_once())


@functools.cache
def _journal_once() -> None:
    journal.write("network_made")
