"""Where RLlib's crashing CartPole reads a config otherwise than a scenario's `faults` are read."""

from collections.abc import Mapping
from typing import Any

_WORKER_LISTS = ("crash_on_worker_indices", "stall_on_worker_indices")


def as_rllib_reads(config: Mapping[str, Any]) -> dict[str, Any]:
    """To RLlib, an empty list of workers means all of them."""
    return {key: value for key, value in config.items() if key not in _WORKER_LISTS or not _is_empty(value)}


def _is_empty(value: object) -> bool:
    return isinstance(value, list | tuple) and not value
