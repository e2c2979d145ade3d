"""Journal the first observation, reward and action of this process that is NaN or infinite."""

from __future__ import annotations

import math
import sys
from typing import Any

from faulty_envs import journal

_SMALL = 64  # up to this size, Python's own sum is quicker than a call of numpy's
_noted: set[str] = set()


def note(worker: int, observation: Any, reward: Any = 0.0, action: Any = 0) -> None:
    if is_finite(observation) and is_finite(reward) and is_finite(action):
        return
    for what, value in (("action", action), ("observation", observation), ("reward", reward)):
        if what not in _noted and not is_finite(value):
            _noted.add(what)
            journal.write("not_finite", worker=worker, what=what)


def is_finite(value: Any) -> bool:
    """True too for what holds no floats, or cannot be read cheaply, such as a tensor."""
    if isinstance(value, float):
        return math.isfinite(value)
    dtype = getattr(value, "dtype", None)
    if dtype is not None:
        if getattr(dtype, "kind", None) != "f" or not type(value).__module__.startswith("numpy"):
            return True
        if value.ndim == 1 and value.size <= _SMALL and math.isfinite(sum(value.tolist())):
            return True
        return bool(sys.modules["numpy"].isfinite(value).all())
    if isinstance(value, dict):
        return all(map(is_finite, value.values()))
    return not isinstance(value, (tuple, list)) or all(map(is_finite, value))
