"""Journal the first observation, reward and action of this process that is NaN or infinite."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any

from faulty_envs import journal

_SMALL = 64  # up to this size, Python's own sum is quicker than a call of numpy's
_noted: set[tuple[str, bool]] = set()


def note(
    worker: int, observation: Any, reward: Any = 0.0, action: Any = 0, taken: bool = True, t: float | None = None
) -> None:
    """`taken` is false where the env's step raised. `t` is the time of the step, if that is past."""
    # This runs in every step, so each value goes straight to the test for its type.
    if _TESTS[type(observation)](observation) and _TESTS[type(reward)](reward) and _TESTS[type(action)](action):
        return
    for what, value in (("action", action), ("observation", observation), ("reward", reward)):
        if (what, taken) not in _noted and not is_finite(value):
            _noted.add((what, taken))
            journal.write_past(t, "not_finite", worker=worker, what=what, taken=taken)


def is_finite(value: Any) -> bool:
    """True too for what holds no floats, or cannot be read cheaply, such as a tensor."""
    return _TESTS[type(value)](value)


def is_a_short_array(value: Any) -> bool:
    return _TESTS[type(value)] is _array_is_finite and value.dtype.kind == "f" and value.size <= _SMALL


def _array_is_finite(array: Any) -> bool:
    if array.dtype.kind != "f" or (array.ndim == 1 and len(array) <= _SMALL and math.isfinite(sum(array.tolist()))):
        return True
    return bool(sys.modules["numpy"].isfinite(array).all())


class _TestsByType(dict[type, Callable[[Any], bool]]):
    def __missing__(self, kind: type) -> Callable[[Any], bool]:
        numpy = sys.modules.get("numpy")
        if issubclass(kind, (float, numpy.floating, numpy.integer) if numpy else float):
            self[kind] = math.isfinite
        elif numpy and issubclass(kind, numpy.ndarray):
            self[kind] = _array_is_finite
        elif issubclass(kind, dict):
            self[kind] = lambda parts: all(map(is_finite, parts.values()))
        elif issubclass(kind, (tuple, list)):
            self[kind] = lambda parts: all(map(is_finite, parts))
        else:
            self[kind] = lambda value: True
        return self[kind]


_TESTS = _TestsByType()
