"""Run a learner in `float32`, whatever it asks for. In half precision, rounding hides what an equality would show."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.taps.learner import switches


def install(settings: dict[str, Any]) -> None:
    switches.compute_in_float32()
