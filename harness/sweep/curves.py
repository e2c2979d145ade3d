"""Learning curves, small enough to keep in a baseline, and what is read off them."""

from collections.abc import Sequence
from statistics import median_high
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

Steps = Annotated[int, Meta(ge=0)]
#: Env steps, and the return there.
Curve = tuple[tuple[Steps, float], ...]

_POINTS = 40


def condense(episodes: Sequence[tuple[int, float]]) -> Curve:
    """The mean of the episodes that ended in each fortieth of the run, placed at the last of them."""
    if not episodes:
        return ()
    steps, returns = np.array(episodes, float).T
    parts = np.ceil(steps * _POINTS / max(steps.max(), 1))
    return tuple((int(steps[parts == part].max()), rounded(returns[parts == part].mean())) for part in np.unique(parts))


def rounded(value: float) -> float:
    return float(f"{value:.7g}")


def common_steps(curves: Sequence[Curve]) -> Any:
    """Where to read curves that are to be compared: evenly, up to the end of the median run."""
    return np.linspace(0, median_high(curve[-1][0] for curve in curves), 2 * _POINTS + 1)[1:]


def returns_at(steps: Any, curve: Curve) -> Any:
    """A run that ended sooner keeps its last return."""
    return np.interp(steps, [step for step, _ in curve], [value for _, value in curve])


def areas(curves: Sequence[Curve]) -> list[float]:
    """The area under each curve, divided by the steps, so that it reads as a return."""
    if not curves:
        return []
    steps = common_steps(curves)
    return [rounded(returns_at(steps, curve).mean()) for curve in curves]
