"""Read gamma and lambda off the loss.

A twin adds a little to every estimate of value. The error of a step that ends in a termination moves by all of that,
and the error of any other by `1 - gamma` of it, and by `gamma * lambda` of the next step's move.
"""

import numpy as np

from harness.history.audit_twins import Twin
from harness.measures import NoSubject, Unmeasurable
from harness.measures.audit.credit import clearest_first
from harness.measures.audit.frozen.base import BaseTwin, once_for_each_base
from harness.measures.audit.frozen.bootstrapping import ends_experiment, value_layers
from harness.measures.audit.frozen.effects import TwinComparison
from harness.measures.audit.frozen.heads import Head, HeadChange
from harness.measures.audit.frozen.rewards import credit_traces, reward_paths
from harness.measures.audit.frozen.values import SLIGHT_NUDGE
from harness.measures.audit.learning.replay import draws_from_a_replay

_NEARLY_ONE = 0.999  # from here on, a fourth digit matters
_STEADY = 0.0003  # among the middle third of the steps' readings. It decides only whether a figure is printed.


def shifted_twin(base: BaseTwin) -> Twin:
    """It starts at once."""
    values = value_layers(base)
    if not any(head.reading == "value" for head in reward_paths(base).heads) or not values.copies:
        raise NoSubject("no dense layer gives a value")
    return values.nudge("values-shifted", {}, SLIGHT_NUDGE, values.copies)


@once_for_each_base
def _shift(base: BaseTwin) -> HeadChange:
    changes = TwinComparison(base, shifted_twin(base), [], []).value_changes
    return next((change for change in changes if change.head.reading == "value"), changes[0])


def error_by_nudge(base: BaseTwin) -> tuple[Head, float]:
    """A value head, and how its gradient at a termination grows with its estimate."""
    change = _shift(base)
    amounts = change.amount[np.isin(change.row, base.rows.last_steps("termination"))]
    if not amounts.any():
        raise Unmeasurable("no step before a termination was trained on")
    return change.head, float(np.median(amounts[amounts != 0])) / SLIGHT_NUDGE


def discounts(base: BaseTwin) -> dict[str, float]:
    """Those that can be read."""
    traces = [trace for trace in clearest_first(credit_traces(base)) if trace.rewards == "middle"]
    decay = next((trace.decay for trace in traces if trace.decay), None)
    try:
        layers = ends_experiment(base).bootstraps and ends_experiment(base).bootstrapping_layers
    except NoSubject:
        return {"gamma": decay} if decay else {}
    if decay and draws_from_a_replay(base):  # a return over a few steps
        return {"gamma": decay}
    unread = {"gamma_lambda": decay} if decay else {}
    if not layers or not layers <= value_layers(base).copies or ends_experiment(base).bootstraps_terminations:
        return unread
    try:
        gamma = _gamma(base, decay or 0.0)
    except (NoSubject, Unmeasurable):
        return unread
    is_one_step = all(step.place in trace.changed for trace in traces for step in trace.reached)
    if gamma is None or not (decay or is_one_step):
        return unread
    return {"gamma": round(gamma, 3 if gamma < _NEARLY_ONE else 4)} | (
        {"lambda": round(decay / gamma, 3)} if decay else {}
    )


def _gamma(base: BaseTwin, decay: float) -> float | None:
    rows, change, coverage = base.rows, _shift(base), reward_paths(base).coverage
    unit = error_by_nudge(base)[1] * SLIGHT_NUDGE
    moves = np.full(len(rows) + coverage.stride + 1, np.nan)
    moves[change.row[change.has_gradient]] = change.amount[change.has_gradient] / unit
    steps = np.flatnonzero(rows.quiet[: -coverage.stride] & rows.acted_on[coverage.stride :])
    steps = steps[rows.episode_id[steps] == rows.episode_id[steps + coverage.stride]]
    readings = 1 - moves[steps] + (decay * moves[steps + coverage.stride] if decay else 0)
    readings = readings[~np.isnan(readings)]
    if len(readings) < 3:
        return None
    lower, usual, upper = np.quantile(readings, [0.35, 0.5, 0.65])
    return float(usual) if upper - lower < _STEADY and 0 < usual <= 1 + _STEADY else None
