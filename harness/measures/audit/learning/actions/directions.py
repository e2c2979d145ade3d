"""Without its weight, a policy gradient points from what the policy expected towards the action that it credits."""

import numpy as np

from harness.history.audit_events import ActionsDeclared
from harness.history.recordings import Array
from harness.measures import tolerances
from harness.measures.audit import correlation
from harness.measures.audit.acting.steered import acting_envs
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.heads import Head
from harness.measures.audit.learning import roles
from harness.measures.audit.learning.actions.credited import Credited, Instead, is_noisy, other_steps
from harness.measures.audit.learning.roles import Taken


def by_directions(base: BaseTwin, space: ActionsDeclared, taken: Taken) -> Credited | None:
    own, best, samples, line = 0.0, dict[Instead, float](), 0, ""
    for change in roles.policy_changes(base):
        if (found := directions(base, change.head, taken)) is None:
            continue
        rows, plain = found
        samples, line = max(samples, len(rows)), change.head.line
        own = max(own, _strongest_correlation(plain, taken, rows, rows))
        for instead, others in other_steps(base.rows, rows, acting_envs(base)):
            best[instead] = max(best.get(instead, 0.0), _strongest_correlation(plain, taken, rows, others))
    if not best:
        return None
    instead = max(best, key=lambda each: best[each])
    if correlation.is_clear(best[instead], samples) and best[instead] > own + tolerances.BETTER_CORRELATION:
        return Credited(samples, line, instead)
    if correlation.is_clear(own, samples):
        return Credited(samples, line)
    is_plain = space.kind == "continuous" and space.agents == 1 and samples >= tolerances.FEWEST_FOR_NO_CORRELATION
    acted_on = np.flatnonzero(taken.has(np.arange(len(base.rows))))
    if is_plain and not correlation.is_above_chance(own, samples) and is_noisy(taken, acted_on):
        return Credited(samples, line, "no step")
    return None


def directions(base: BaseTwin, head: Head, taken: Taken) -> tuple[Array, Array] | None:
    """The rows that a policy head was trained on, and its plain gradient at each."""
    if (plain := roles.plain_gradients(base, head)) is None:
        return None
    known = taken.has(head.row) & plain.any(1)
    rows, first = np.unique(head.row[known], return_index=True)
    return (rows, plain[known][first]) if len(rows) >= tolerances.FEWEST_CORRELATED else None


def _strongest_correlation(columns: Array, taken: Taken, rows: Array, others: Array) -> float:
    """With the actions at `others`. The policy's own outputs may drown a small noise, so they are also taken off."""
    known = taken.has(others)
    if known.sum() < tolerances.FEWEST_CORRELATED:
        return 0.0
    columns, actions = columns[known], taken.values[others[known]]
    noises = (
        correlation.unexplained(columns, taken.level[rows[known]]),
        correlation.unexplained(actions, taken.level[others[known]]),
    )
    varies = np.ptp(columns, axis=0)[:, None] * np.ptp(actions, axis=0) > 0
    found = [np.abs(correlation.correlations(*pair)) * varies for pair in ((columns, actions), noises)]
    return float(np.max(found))
