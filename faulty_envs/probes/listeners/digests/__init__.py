"""Fingerprint the weights and the optimizer around each update, and pause there when the supervisor asks."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.listeners.digests import training
from faulty_envs.probes.taps.learner import quick_start


def install(settings: dict[str, Any]) -> None:
    quick_start.install()
    training.install()
