"""The geometry of a comparison's chart: the gap at each update, against the band that rounding could explain."""

import math
from typing import NamedTuple

from harness.history.model import History
from harness.measures.compare.decisive import decisive_reading
from harness.measures.compare.gaps import UpdateGap, gaps_by_update
from harness.report.timeline import round_steps

_LEFT, _RIGHT, _TOP, _BOTTOM = 76, 930, 12, 272
_MOST_TICKS = 7


class Dot(NamedTuple):
    x: float
    y: float
    is_beyond: bool
    caption: str


class GapChart:
    """The scale of the gaps is logarithmic."""

    def __init__(self, gaps: list[UpdateGap], updates: int, is_on_tape: bool) -> None:
        self.is_on_tape, self._updates = is_on_tape, max(updates, gaps[-1].update, 2)
        shares = [share for gap in gaps for share in (gap.share, gap.band)]
        self._low, self._high = math.ceil(math.log10(min(shares))) - 1, math.floor(math.log10(max(shares))) + 1
        self.dots = [Dot(self._x(gap.update), self._y(gap.share), gap.share > gap.band, _caption(gap)) for gap in gaps]
        edge = [(self._x(gap.update), self._y(gap.band)) for gap in gaps]
        outline = [(_LEFT, _BOTTOM), (_LEFT, edge[0][1]), *edge, (_RIGHT, edge[-1][1]), (_RIGHT, _BOTTOM)]
        self.band = " ".join(f"{x},{y}" for x, y in outline)
        ticks = [value for value in round_steps(1, self._updates, _MOST_TICKS) if value == int(value)]
        self.x_ticks = [(self._x(value), f"{value:,.0f}") for value in ticks]
        powers = range(self._low, self._high + 1, math.ceil((self._high - self._low) / _MOST_TICKS))
        self.y_ticks = [(self._y(10.0**power), f"1e{power}" if power else "1") for power in powers]

    def _x(self, update: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (update - 1) / (self._updates - 1), 1)

    def _y(self, share: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (math.log10(share) - self._low) / (self._high - self._low), 1)


def gap_chart(history: History) -> GapChart | None:
    reading = decisive_reading(history)
    gaps = gaps_by_update(reading) if reading else []
    return GapChart(gaps, reading.updates, reading.lane.is_on_tape) if reading and gaps else None


def _caption(gap: UpdateGap) -> str:
    return f"update {gap.update}: the {gap.what} of {gap.tensor} is off by {gap.share:.1e}; the band is {gap.band:.1e}"
