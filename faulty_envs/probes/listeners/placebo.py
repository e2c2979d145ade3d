"""Move each layer's outputs by a unit in the last place. What that changes is how large rounding is in this script."""

from __future__ import annotations

import functools
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.taps.learner import rounding


def install(settings: dict[str, Any]) -> None:
    rounding.nudged.subscribe(_journal_once)


@functools.cache
def _journal_once(unit: float) -> None:
    journal.write("outputs_nudged", unit=unit)
