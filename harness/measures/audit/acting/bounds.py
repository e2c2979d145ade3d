"""How far do the actions go when the policy's outputs are pushed, within the real bounds and within lopsided ones?"""

from dataclasses import dataclass

import numpy as np

from harness.history.audit_events import ActionsDeclared, BoundsTried
from harness.history.audit_twins import Twin
from harness.history.model import History
from harness.history.recordings import Array
from harness.measures import NoSubject, NotAsked, measure, tolerances
from harness.measures.audit.acting.steered import Steered, acting_base, action_space, steer, steered
from harness.measures.audit.frozen.base import BaseTwin


@dataclass(frozen=True)
class Reach:
    """Of one number of the action."""

    dimension: int
    low: float  # its bounds
    high: float
    lowest: float  # that it was seen to be
    highest: float
    is_limited: bool  # a further push takes it no further
    settles_outside: bool  # and its limit lies beyond a bound, by more than its noise

    @property
    def misses_low(self) -> bool:
        return self.is_limited and self.lowest - self.low > tolerances.OUT_OF_REACH * (self.high - self.low)

    @property
    def misses_high(self) -> bool:
        return self.is_limited and self.high - self.highest > tolerances.OUT_OF_REACH * (self.high - self.low)

    @property
    def leaves(self) -> bool:
        margin = tolerances.ACTION_ROUNDING * (self.high - self.low)
        return self.lowest < self.low - margin or self.highest > self.high + margin


@dataclass(frozen=True)
class Bounds:
    real: list[Reach]  # for each number that follows an output
    lopsided: list[Reach]  # the same, if the real bounds are symmetric and the space could be replaced
    outside: int  # actions that left the bounds with no steering
    actions: int
    env_limits: bool | None  # the real env holds an action to a limit by itself


@measure
def action_bounds(history: History) -> Bounds:
    base = acting_base(history)
    if not (bounds := _bounds(action_space(base))):
        raise NoSubject("the env declares no bounds for continuous actions")
    lopsided, acted = lopsided_twin(base), steered(base)
    taken = base.repeat().actions
    values = taken.values[np.isin(taken.env, acted.envs)]
    outside = np.zeros(len(values), bool)
    for dimension, (low, high) in bounds.items():
        margin = tolerances.ACTION_ROUNDING * (high - low)
        outside |= (values[:, dimension] < low - margin) | (values[:, dimension] > high + margin)
    if min(len(np.unique(values[:, dimension])) for dimension in bounds) < tolerances.FEWEST_VALUES_OF_A_RANGE:
        raise NotAsked("the actions take only a few values, as from a list")
    tried = [event.limits for event in acted.twin.history.of(BoundsTried) if event.limits is not None]
    env_limits = any(tried) if tried else None
    if not (real := _reaches(acted)) and not (outside.any() and env_limits is False):
        raise NotAsked("the actions were not seen to follow the outputs of a dense layer, in the first steps")
    was_replaced = lopsided and any(each.high != acted.space.high for each in lopsided.history.of(ActionsDeclared))
    on_lopsided = _reaches(Steered(base, lopsided)) if lopsided and was_replaced else []
    return Bounds(real, on_lopsided, int(outside.sum()), len(values), env_limits)


def lopsided_twin(base: BaseTwin) -> Twin | None:
    """Symmetric bounds hide what the script does with their middle."""
    bounds = _bounds(action_space(base)).values()
    return steer(base, "steered-lopsided", lopsided=True) if bounds and all(a == -b for a, b in bounds) else None


def _bounds(space: ActionsDeclared) -> dict[int, tuple[float, float]]:
    """By dimension, where it has two."""
    pairs = enumerate(zip(space.low, space.high, strict=True))
    finite = {place: (low, high) for place, (low, high) in pairs if low is not None and high is not None}
    return {place: (low, high) for place, (low, high) in finite.items() if 0 < high - low < tolerances.NO_BOUND}


def _reaches(acted: Steered) -> list[Reach]:
    reaches = []
    for dimension, (low, high) in _bounds(acted.space).items():
        layer = next((layer for layer, response in acted.drivers.items() if response[dimension]), None)
        far = acted.values[acted.stage == "far", dimension]
        if layer is None or not len(far) or not np.isfinite(far).all():
            continue
        actions, signs = acted.pushes(layer)
        pushed = acted.values[actions, dimension]
        goes_up = signs[:, dimension] * acted.drivers[layer][dimension] > 0
        lower, upper = pushed[~goes_up], pushed[goes_up]
        is_limited = _is_limited(lower, upper, far)
        margin = tolerances.OUT_OF_REACH * (high - low)
        settles_outside = is_limited and (lower.max() < low - margin or upper.min() > high + margin)
        every = np.concatenate([pushed, far])
        reaches.append(Reach(dimension, low, high, every.min(), every.max(), is_limited, bool(settles_outside)))
    return reaches


def _is_limited(lower: Array, upper: Array, far: Array) -> bool:
    """Neither the extremes nor the usual values go further. Half of the `far` actions were pushed each way."""
    extremes = max(lower.min() - far.min(), far.max() - upper.max()) / (upper.max() - lower.min())
    usual_lower, usual_upper, (far_lower, far_upper) = (
        np.median(lower),
        np.median(upper),
        np.quantile(far, [0.25, 0.75]),
    )
    usual_growth = max(usual_lower - far_lower, far_upper - usual_upper)
    limit = tolerances.GROWTH_AT_A_LIMIT
    return bool(extremes < limit and usual_growth < limit * (usual_upper - usual_lower))
