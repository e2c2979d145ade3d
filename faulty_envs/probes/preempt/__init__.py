"""What the `preempt` trial watches: weights, saves, logs, and what the network is shown.

It needs the probes `files`, `updates` and `envs`. It decides nothing: it pauses, and the supervisor answers.
"""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.preempt import eager, observations, other_writers, pauses, quick_start, saves, searches, weights


def install(settings: dict[str, Any]) -> None:
    pauses.install()
    quick_start.install()
    eager.install()
    observations.install()
    weights.install()
    saves.install()
    other_writers.install()
    searches.install()
