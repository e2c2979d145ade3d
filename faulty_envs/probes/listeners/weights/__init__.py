"""Let the learner learn, and show what happens to its weights. See `Live`."""

from __future__ import annotations

from typing import Any

from faulty_envs.on_import import when_imported
from faulty_envs.probes.listeners.weights.live import Live


def install(settings: dict[str, Any]) -> None:
    when_imported("torch", Live(**settings).attach)
