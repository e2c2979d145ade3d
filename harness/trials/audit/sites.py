"""Choose the rows at which twins differ, among those that the learner trains on."""

from collections.abc import Sequence

import numpy as np

from harness.trials.audit.heads import Head
from harness.trials.audit.naming import UNKNOWN
from harness.trials.audit.recording import Array, Call, Rows

_NEVER = 10**9
_KEPT_FREE = 26  # the last rows of an env show what a change does to later steps that it cannot reach


class Coverage:
    """With `earliest`, only the first samples that a change reaches can be compared, so sites are drawn early."""

    def __init__(self, rows: Rows, calls: list[Call], heads: Sequence[Head], earliest: bool = False) -> None:
        self._rows, self.earliest = rows, earliest
        self._first_call = np.full(len(rows) + 1, _NEVER)  # the spare one stands for any row out of range
        for head in heads:
            known = head.row != UNKNOWN
            np.minimum.at(self._first_call, head.row[known], head.call[known])
        self.trained = self._first_call[:-1] < _NEVER
        self.envs = np.unique(rows.env[self.trained])
        self._played = np.array([call.played for call in calls])
        self._last = {env: rows.number[self.trained & (rows.env == env)].max() for env in self.envs}

    def has(self, rows: Array) -> Array:
        return np.asarray(self._first_call[np.where((rows >= 0) & (rows < len(self._rows)), rows, -1)] < _NEVER)

    def in_one_burst(self, rows: Array, others: Array) -> Array:
        """Credit stops at the edge of a rollout in any learner."""
        first, second = (
            self._played[self._first_call[each].clip(max=len(self._played) - 1)] for each in (rows, others)
        )
        return np.asarray(self.has(rows) & self.has(others) & (first == second))

    def merit(self, needed: Array, changed: Array) -> Array:
        """Of a change at one row, for seeing its effect on another."""
        first, second = (self._first_call[each.clip(max=len(self._rows))] for each in (needed, changed))
        if self.earliest:  # the changed row must not be drawn sooner
            return np.asarray(second >= first).astype(int)
        return self.in_one_burst(needed, changed).astype(int)

    def choose(
        self, candidates: Array, needed: Array, count: int, merit: Array | None = None, beside: Sequence[int] = ()
    ) -> list[int]:
        """The best candidates whose `needed` row is trained on. They keep three episodes from each other and `beside`.

        Late rows are better, since a normaliser has settled, and so is the last env, since it can leak into the others.
        """
        rows, usable = self._rows, self.has(needed)
        merit = (np.zeros(len(candidates)) if merit is None else merit)[usable]
        candidates, needed = candidates[usable], needed[usable]
        last = np.array([self._last[env] for env in rows.env[needed]], int)
        late = [-rows.number[candidates], -rows.env[candidates], rows.number[candidates] > last - _KEPT_FREE]
        chosen: list[int] = []
        for row in candidates[
            np.lexsort([self._first_call[needed], -merit] if self.earliest else [*late, -merit])
        ].tolist():
            if all(abs(rows.episode_id[row] - rows.episode_id[other]) >= 3 for other in (*chosen, *beside)):
                chosen.append(row)
                if len(chosen) == count:
                    break
        return chosen
