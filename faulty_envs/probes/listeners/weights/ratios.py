"""Once the policy has moved, a clipped ratio must show it: the old log-probabilities are those from before."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import frames, records
from faulty_envs.probes.listeners import tolerances
from faulty_envs.probes.taps.learner import gradients, ratios, tensors, weights
from faulty_envs.probes.taps.learner.samples import UNREADABLE


class Ratios:
    """A *burst* is the calls for a gradient between two steps of the envs."""

    def __init__(self) -> None:
        self._played = self._new_rows = self._samples = self._calls = self._calls_without = 0
        self._at_first: dict[
            weights.Weight, Any
        ] = {}  # the values of each policy's weights, at its first ratio of the burst
        self._has_seen_a_second_pass = False

    @property
    def wants_more(self) -> bool:
        """Old log-probabilities may be computed anew for each pass over the data, so the second must be seen."""
        is_in_first_pass = bool(self._at_first) and not self._has_seen_a_second_pass
        return is_in_first_pass and self._calls + self._calls_without < tolerances.MOST_RATIOS

    def see(self, call: gradients.Backward) -> None:
        if records.rank() or self._calls >= tolerances.MOST_RATIOS:
            return
        if not self._calls and self._calls_without > tolerances.LIVE_UPDATES:
            return
        ratio = None
        with suppress(*UNREADABLE):
            ratio = ratios.find(call)
        if not ratio or not ratio.is_clipped or not len(ratio.values):
            self._calls_without += 1
            return
        self._calls += 1
        if (played := records.rows_played()) != self._played:
            self._has_seen_a_second_pass |= bool(self._at_first)  # or there is none
            self._new_rows, self._played, self._samples = played - self._played, played, 0
            self._at_first = {}
        own = {weights.meet(tensor): tensor for tensor in ratio.weights}  # agents may take turns
        self._at_first |= {weight: tensors.snapshot(own[weight]) for weight in own.keys() - self._at_first.keys()}
        self._has_seen_a_second_pass |= self._samples >= self._new_rows
        self._samples += len(ratio.values)
        moved = max((tensors.largest(tensors.move(self._at_first[weight], own[weight])) for weight in own), default=0.0)
        numbers = {"moved": journal.finite(moved), "off": journal.finite(float(abs(ratio.values - 1).max()))}
        if None not in numbers.values():
            journal.write("ratio_seen", **numbers, samples=len(ratio.values), line=frames.users_line())
