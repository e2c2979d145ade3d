"""Tell a variable that lasts from one that comes and goes, such as the length of an episode or the latest loss."""

from __future__ import annotations

from typing import Union

Value = Union[int, float, list[float]]

# Places on the way from the value that a resume left (0) to the one at the save (1).
_NEAR_THE_SAVE, _NEAR_THE_START = 0.75, 0.25
_UNRELATED_ARRAY = 0.6  # in many dimensions, one that is like neither lies halfway
_FALL_OF_A_COUNT = 0.5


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
            self.has_fallen |= self._peak - place >= _FALL_OF_A_COUNT
        elif self._peak >= _NEAR_THE_SAVE:
            self.has_fallen |= place <= (_UNRELATED_ARRAY if isinstance(value, list) else _NEAR_THE_START)

    def place_of(self, value: Value) -> float | None:
        lost, saved, now = (each if isinstance(each, list) else [each] for each in (self._lost, self._saved, value))
        if not len(lost) == len(saved) == len(now):
            return None
        way = [end - start for start, end in zip(lost, saved)]
        length = sum(part * part for part in way)
        return sum((here - start) * part for here, start, part in zip(now, lost, way)) / length if length else None
