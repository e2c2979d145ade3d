"""How far a leader goes."""

from __future__ import annotations

import time
from typing import Any

from faulty_envs.probes import records
from faulty_envs.probes.listeners.lockstep import trace
from faulty_envs.probes.listeners.lockstep.networks import Networks
from faulty_envs.probes.taps.learner import tensors
from faulty_envs.probes.taps.rewards import calls

_AFTERWARDS = 8  # updates, for a new rollout or a target's first move to show in
_ROLLOUTS, _ENV_BYTES = 4, 2**19  # which are about 2,000 steps of a small env
_MOST_BYTES = 2**28


class Extent:
    """The `least` so many updates, or fewer if they take many env steps. Then on, up to the `most`, until it has learnt
    from a second rollout and moved its target networks: only then does a schedule or a target's rate show.

    A slow script stops after `seconds`. If that is None, it makes the `most` updates, whatever they take.
    """

    def __init__(self, least: int, most: int, seconds: float | None) -> None:
        self._least, self._most, self._seconds = least, most, seconds
        self._began = 0.0
        self._first_env_bytes = 0  # as of the first update
        self._copy: Any = None  # a weight of a target network
        self._copy_at_first: Any = None
        self._last: int | None = None
        self._has_rewards = False  # a language model's copy is a reference, and not to be waited for
        calls.found.subscribe(self._note_rewards)

    def _note_rewards(self, scorers: calls.Scorers) -> None:
        self._has_rewards = True

    def begin(self, networks: Networks) -> None:
        self._began, self._first_env_bytes = time.perf_counter(), _env_bytes()
        if not self._has_rewards and (copies := networks.copies()):
            self._copy = min(copies, key=lambda tensor: tensor.numel())
            self._copy_at_first = tensors.snapshot(self._copy)

    def is_over(self, updates: int) -> bool:
        """After so many."""
        if updates >= self._most:
            return True
        if self._seconds is None or updates < 2:
            return False
        if self._last is None and self._has_seen_enough(updates):
            self._last = updates + _AFTERWARDS
        is_too_dear = time.perf_counter() - self._began > self._seconds or trace.size(records.folder()) > _MOST_BYTES
        return updates == self._last or is_too_dear

    def has_a_still_copy(self) -> bool:
        return self._copy is not None and tensors.are_same(self._copy, self._copy_at_first)

    def _has_seen_enough(self, updates: int) -> bool:
        env_bytes = _env_bytes()
        is_in_the_first_rollout = 0 < env_bytes == self._first_env_bytes
        has_played_long = env_bytes >= max(_ROLLOUTS * self._first_env_bytes, _ENV_BYTES)
        is_due = updates >= self._least - _AFTERWARDS or has_played_long
        return is_due and not is_in_the_first_rollout and not self.has_a_still_copy()


def _env_bytes() -> int:
    return trace.size(records.folder(), (trace.ENVS,))
