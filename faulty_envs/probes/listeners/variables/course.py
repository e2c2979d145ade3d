"""Tell a variable that lasts from one that comes and goes, such as the length of an episode or the latest loss."""

from __future__ import annotations

from typing import Union

from faulty_envs.probes.listeners import tolerances

Value = Union[int, float, list[float]]


class Course:
    """The values that one variable takes by itself, one after the other."""

    def __init__(self, lost: Value, saved: Value) -> None:
        self._lost, self._saved = lost, saved
        self._peak = float("-inf")
        #: It has gone back about as far as the resume set it back, so that is nothing out of the ordinary.
        self.has_fallen = False

    def see(self, value: Value) -> None:
        place = self.place_of(value)
        if place is None:  # it is something else now
            self.has_fallen = True
            return
        self._peak = max(self._peak, place)
        if isinstance(value, int):
            self.has_fallen |= self._peak - place >= tolerances.FALL_OF_A_COUNT
        elif self._peak >= tolerances.NEAR_THE_SAVE:
            far = tolerances.PLACE_OF_AN_UNRELATED_ARRAY if isinstance(value, list) else tolerances.NEAR_THE_START
            self.has_fallen |= place <= far

    def place_of(self, value: Value) -> float | None:
        lost, saved, now = (each if isinstance(each, list) else [each] for each in (self._lost, self._saved, value))
        if not len(lost) == len(saved) == len(now):
            return None
        way = [end - start for start, end in zip(lost, saved)]
        length = sum(part * part for part in way)
        return sum((here - start) * part for here, start, part in zip(now, lost, way)) / length if length else None
