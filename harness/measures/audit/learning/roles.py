"""What each head that rewards reach is for, and which action each of the base's rows got."""

from dataclasses import dataclass

import numpy as np

from harness.history.audit_twins import Twin
from harness.history.recordings import Array, Rows
from harness.measures import tolerances
from harness.measures.audit.frozen.base import BaseTwin, once_for_each_base
from harness.measures.audit.frozen.heads import Head, HeadChange
from harness.measures.audit.frozen.rewards import is_a_target, reward_paths

_MOST_EXACT_COLUMNS = 7  # a wider head's gradient is recorded as projections


@dataclass(frozen=True)
class Taken:
    """For each row of a tape: its action, or NaNs, and its observation's level. One more stands for an unknown row."""

    values: Array
    level: Array

    def has(self, rows: Array) -> Array:
        return np.asarray(~np.isnan(self.level[rows]))


def actions_taken(rows: Rows, twin: Twin) -> Taken:
    """`twin` recorded its actions, and played the same tape."""
    actions, places = twin.actions, rows.find(twin.actions)
    known = (places >= 0) & rows.acted_on[places] & np.isfinite(actions.values).all(1)
    values, level = np.full((len(rows) + 1, actions.values.shape[1]), np.nan), np.full(len(rows) + 1, np.nan)
    values[places[known]], level[places[known]] = actions.values[known], actions.level[known]
    return Taken(values, level)


@once_for_each_base
def trained_changes(base: BaseTwin) -> list[HeadChange]:
    """How the middle rewards changed each head that they reach, but for a target's."""
    changes = reward_paths(base).changes
    return [change for change in changes if not is_a_target(base.rows, change.head)] or changes


@once_for_each_base
def policy_changes(base: BaseTwin) -> list[HeadChange]:
    """Of the heads that are trained by an action's log-probability, times a weight."""

    def is_a_policy(change: HeadChange) -> bool:
        width = change.head.width(base.calls)
        if width > 1 and picks_one_output(base, change.head):
            return False
        return change.head.is_policy or (1 < width <= _MOST_EXACT_COLUMNS and change.begins_with_a_policy)

    return [change for change in trained_changes(base) if is_a_policy(change)]


def picks_one_output(base: BaseTwin, head: Head) -> bool:
    """Each sample has a gradient at one output alone, as in Q-learning."""
    columns = head.recorded(base.calls, "columns")
    counting = has_gradient(base, head)
    if columns is None or not counting.any():
        return False
    return bool((columns[counting, 0] == columns[counting, 1]).mean() >= tolerances.SAMPLES_IN_A_PATTERN)


def has_gradient(base: BaseTwin, head: Head) -> Array:
    return np.asarray(head.gather(base.calls, "head", len(base.calls)).any(1))


def plain_gradients(base: BaseTwin, head: Head) -> Array | None:
    """At the first outputs, without the samples' weights, and with the mean over each batch undone."""
    plain = head.recorded(base.calls, "plain")
    return None if plain is None else np.nan_to_num(plain * np.bincount(head.call)[head.call, None].astype(float))
