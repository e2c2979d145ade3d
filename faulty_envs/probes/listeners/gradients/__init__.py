"""Record the gradient at every sample and then discard it, so that twins keep the same weights. See `Frozen`."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.listeners.gradients.frozen import Frozen


def install(settings: dict[str, Any]) -> None:
    Frozen(**settings).subscribe()
