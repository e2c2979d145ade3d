"""Let the learner learn, and show what happens to its weights. See `Live`."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.listeners.weights.live import Live


def install(settings: dict[str, Any]) -> None:
    Live(**settings).subscribe()
