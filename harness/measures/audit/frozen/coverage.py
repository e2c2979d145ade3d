"""Which rows of the tape the learner trains on, and which of them are the best to change."""

from collections.abc import Sequence

import numpy as np

from harness.history.recordings import Array, GradientCall, Rows
from harness.measures.audit.frozen.heads import Head
from harness.measures.audit.frozen.naming import UNKNOWN

#: How many steps an experiment tries at once.
STEPS_TRIED = 3
_EPISODES_APART = 3  # so that what one change does is not taken for another's
_KEPT_FREE = 26  # the last rows of an env show what a change does to later steps that it cannot reach
_NEVER = 10**9


class Coverage:
    """A learner that `draws_by_error`, as from a prioritised buffer, draws other samples once one error has changed.

    Its twins can be compared only up to the first sample that a change reaches, so rows that are drawn early are best.
    """

    def __init__(
        self, rows: Rows, calls: list[GradientCall], heads: Sequence[Head], draws_by_error: bool = False
    ) -> None:
        self._rows, self.draws_by_error = rows, draws_by_error
        self._first_calls = np.full(len(rows) + 1, _NEVER)  # the spare one stands for any row out of range
        for head in heads:
            known = head.row != UNKNOWN
            np.minimum.at(self._first_calls, head.row[known], head.call[known])
        self._played_before = np.array([call.played for call in calls])
        self.trained = self._first_calls[:-1] < _NEVER
        self.envs = np.unique(rows.env[self.trained])
        self.stride = rows.stride(np.flatnonzero(self.trained))

    def has(self, rows: Array) -> Array:
        """Whether each is trained on."""
        return np.asarray(self._first_call(rows) < _NEVER)

    def in_one_rollout(self, rows: Array, others: Array) -> Array:
        """Both are first trained on with no step of an env between. Credit stops at a rollout's edge in any learner."""
        last_call = len(self._played_before) - 1
        played = self._played_before[self._first_call(rows).clip(max=last_call)]
        played_for_others = self._played_before[self._first_call(others).clip(max=last_call)]
        return np.asarray(self.has(rows) & self.has(others) & (played == played_for_others))

    def can_show(self, watched: Array, changed: Array) -> Array:
        """1 where a change at one row could be seen at the other, and else 0."""
        if self.draws_by_error:
            return np.asarray(self._first_call(changed) >= self._first_call(watched)).astype(int)
        return self.in_one_rollout(watched, changed).astype(int)

    def choose(
        self, candidates: Array, watched: Array, count: int, preference: Array | None = None, beside: Sequence[int] = ()
    ) -> list[int]:
        """The best candidates whose `watched` row is trained on, some episodes from each other and from `beside`."""
        usable = self.has(watched)
        preference = np.zeros(len(candidates)) if preference is None else preference
        episode = self._rows.episode_id
        chosen: list[int] = []
        for row in self._best_first(candidates[usable], watched[usable], preference[usable]):
            if all(abs(episode[row] - episode[other]) >= _EPISODES_APART for other in (*chosen, *beside)):
                chosen.append(row)
                if len(chosen) == count:
                    break
        return chosen

    def _best_first(self, candidates: Array, watched: Array, preference: Array) -> list[int]:
        """Late rows are better, since a normaliser has settled. So is the last env, which can leak into the others."""
        rows = self._rows
        if self.draws_by_error:
            keys = [-preference, self._first_call(watched)]
        else:
            too_late = rows.number[candidates] > rows.number[self._last_trained(rows.env[watched])] - _KEPT_FREE
            keys = [-preference, too_late, -rows.env[candidates], -rows.number[candidates]]
        return list(candidates[np.lexsort(keys[::-1])].tolist())

    def _last_trained(self, envs: Array) -> Array:
        trained = np.flatnonzero(self.trained)
        return np.asarray(trained[np.searchsorted(self._rows.env[trained], envs, side="right") - 1])

    def _first_call(self, rows: Array) -> Array:
        """That trains on each row."""
        in_range = (rows >= 0) & (rows < len(self._rows))
        return np.asarray(self._first_calls[np.where(in_range, rows, -1)])
