"""How far a leader goes."""

from __future__ import annotations

import time
from typing import Any

from faulty_envs.probes import records
from faulty_envs.probes.listeners.lockstep import trace
from faulty_envs.probes.listeners.lockstep.networks import Networks
from faulty_envs.probes.taps.learner import tensors

_AFTERWARDS = 8  # updates, for a new rollout or a target's first move to show in
_MOST_BYTES = 2**28


class Extent:
    """At `least` so many updates. Then on, up to the `most`, until it has learnt from a second rollout and has moved
    its target networks: only then does a schedule or a target's rate show. A slow script stops after `seconds`.
    """

    def __init__(self, least: int, most: int, seconds: float | None) -> None:
        self._least, self._most, self._seconds = least, most, seconds
        self._began = 0.0
        self._env_bytes = 0  # as of the first update
        self._still: list[tuple[Any, Any]] = []  # a weight of each kind of copy, and its first numbers
        self._last = most

    def begin(self, networks: Networks) -> None:
        self._began = time.perf_counter()
        self._env_bytes = trace.size(records.folder(), (trace.ENVS,))
        if copies := networks.copies():
            smallest = min(copies, key=lambda tensor: tensor.numel())
            self._still = [(smallest, tensors.snapshot(smallest))]

    def is_over(self, updates: int) -> bool:
        """After so many."""
        if self._last == self._most and updates >= self._least - _AFTERWARDS and not self._waits():
            self._last = min(updates + _AFTERWARDS, self._most)
        if updates >= self._last:
            return True
        if self._seconds is None or updates < 2:
            return False
        return time.perf_counter() - self._began > self._seconds or trace.size(records.folder()) > _MOST_BYTES

    def has_a_still_copy(self) -> bool:
        return any(tensors.are_same(tensor, first) for tensor, first in self._still)

    def _waits(self) -> bool:
        in_the_first_rollout = self._env_bytes and trace.size(records.folder(), (trace.ENVS,)) == self._env_bytes
        return bool(in_the_first_rollout) or self.has_a_still_copy()
