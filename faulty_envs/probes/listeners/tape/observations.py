"""Turn a level between -1 and 1 into an observation that is legal in the env's own space."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from faulty_envs.probes.records import MARKS

_Brush = Callable[[float], Any]


class Painter:
    """`example` is a real observation. It gives the types, and the parts that cannot be made up, such as text."""

    def __init__(self, space: Any, example: Any) -> None:
        self._np = import_module("numpy")
        self._marks: list[float] = []
        self._brush = self._brush_for(self._space_of(example) if space is None else space, example)

    def paint(self, level: float) -> tuple[Any, list[float]]:
        """The observation, and a few of its floats, by which it can be recognised in a batch."""
        self._marks = []
        observation = self._brush(level)
        return observation, (self._marks + [0.0] * MARKS)[:MARKS]

    def _space_of(self, example: Any) -> Any:
        """For an env that declares none."""
        values = self._np.asarray(example)
        if values.dtype.kind != "f":
            return None
        bound = self._np.full(values.shape, self._np.inf)
        return SimpleNamespace(low=-bound, high=bound, dtype=values.dtype)

    def _brush_for(self, space: Any, example: Any) -> _Brush:
        parts = getattr(space, "spaces", None)
        if isinstance(parts, Mapping) and isinstance(example, Mapping):
            return self._dict_brush(parts, example)
        if isinstance(parts, tuple) and isinstance(example, (tuple, list)):
            brushes = [self._brush_for(part, value) for part, value in zip(parts, example)]
            return lambda level: tuple(brush(level) for brush in brushes)
        if hasattr(space, "low") and hasattr(space, "high"):
            return self._box_brush(space, example)
        if hasattr(space, "nvec"):
            return self._two_values(space.start, space.start + space.nvec - 1, example)
        if hasattr(space, "n") and hasattr(space, "start"):
            return self._two_values(space.start, space.start + space.n - 1, example)
        if hasattr(space, "n"):  # MultiBinary
            return self._two_values(self._np.zeros(space.shape), self._np.ones(space.shape), example)
        return lambda level: copy.deepcopy(example)

    def _dict_brush(self, parts: Mapping[str, Any], example: Mapping[str, Any]) -> _Brush:
        # By Gymnasium's and PettingZoo's convention this key says which actions are legal, so it is no free datum.
        brushes = {
            key: self._brush_for(None if key == "action_mask" else parts.get(key), value)
            for key, value in example.items()
        }
        return lambda level: {key: brush(level) for key, brush in brushes.items()}

    def _box_brush(self, space: Any, example: Any) -> _Brush:
        np = self._np
        low, high = space.low.astype(float), space.high.astype(float)
        if space.dtype.kind != "f":
            high = np.minimum(high, np.maximum(low, 0) + 255)
            low = np.maximum(low, high - 510)
            margin = (high - low) // 4
            return self._two_values(low + margin, high - margin, example)
        radius = np.minimum(high / 4 - low / 4, 1.0)
        centre = np.clip(0.0, low + 2 * radius, high - 2 * radius)
        if np.ndim(radius) == 1:
            radius[1::3] *= -1  # or a norm over the features would erase the level

        def brush(level: float) -> Any:
            values = np.asarray(centre + radius * level).astype(space.dtype)
            self._marks += values.flat[:MARKS].tolist()
            return self._like(example, values)

        return brush

    def _two_values(self, low: Any, high: Any, example: Any) -> _Brush:
        return lambda level: self._like(example, self._np.array(high if level > 0 else low))

    def _like(self, example: Any, values: Any) -> Any:
        if isinstance(example, self._np.ndarray):
            return values.astype(example.dtype)
        if hasattr(example, "new_tensor"):
            return example.new_tensor(values)
        return type(example)(values.tolist())
