"""The geometry of a chart of learning curves: for each side, the median run and a band around it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from harness.report.timeline import round_steps
from harness.sweep.curves import Curve, common_steps, returns_at
from harness.sweep.intervals import around_median

_LEFT, _RIGHT, _TOP, _BOTTOM = 76, 930, 12, 272
_MOST_TICKS = 7


class Side(NamedTuple):
    name: str
    caption: str
    line: str  # SVG points
    band: str


class CurveChart:
    def __init__(self, curves: Mapping[str, Sequence[Curve]]) -> None:
        curves = {name: runs for name, runs in curves.items() if runs}
        self._steps = common_steps([curve for runs in curves.values() for curve in runs])
        returns = {name: np.array([returns_at(self._steps, curve) for curve in runs]) for name, runs in curves.items()}
        self._low = min(float(rows.min()) for rows in returns.values())
        self._high = max(float(rows.max()) for rows in returns.values())
        margin = (self._high - self._low or abs(self._high) or 1) / 20
        self._low, self._high = self._low - margin, self._high + margin
        self._end = max(float(self._steps[-1]), 1)
        self.sides = [self._side(name, rows) for name, rows in returns.items()]
        self.x_ticks = [(self._x(value), f"{value:,.10g}") for value in round_steps(0, self._end, _MOST_TICKS)]
        self.y_ticks = [(self._y(value), f"{value:,.6g}") for value in round_steps(self._low, self._high, _MOST_TICKS)]

    def _side(self, name: str, rows: Any) -> Side:
        middles = [around_median(float(np.median(column)), list(column)) for column in rows.T]
        if middles[0].low is None:
            lows, highs, meaning = rows.min(axis=0), rows.max(axis=0), "from the worst run to the best"
        else:
            lows, highs, meaning = [m.low for m in middles], [m.high for m in middles], "its 95% interval at each step"
        caption = f"the median of {len(rows)} runs; the band is {meaning}" if len(rows) > 1 else "one run"
        outline = [*self._points(lows), *reversed(self._points(highs))]
        return Side(name, caption, " ".join(self._points([middle.value for middle in middles])), " ".join(outline))

    def _points(self, returns: Any) -> list[str]:
        return [f"{self._x(step)},{self._y(value)}" for step, value in zip(self._steps, returns, strict=True)]

    def _x(self, step: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * float(step) / self._end, 1)

    def _y(self, value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (float(value) - self._low) / (self._high - self._low), 1)
