"""Turn a level between -1 and 1 into an observation that is legal in the env's own space."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from faulty_envs.probes.records import MARKS
from faulty_envs.probes.taps.envs import arrays

#: Paints one part of the observations, given a level for each row.
_Brush = Callable[[Any], Any]

_STRIPES, _SHADES = 7, 8


class Painter:
    """`example` is a real observation. It gives the types, and the parts that cannot be made up, such as text.

    For a batch it has `rows`, and `space` is that of one of them. If `striped`, an image shows the size of its level
    too, and not only the sign.
    """

    def __init__(self, space: Any, example: Any, rows: int | None = None, striped: bool = False) -> None:
        self._striped = striped
        self._np, self._rows = import_module("numpy"), rows
        self._marks: list[Any] = []
        self._brush = self._brush_for(space, example)

    def paint(self, level: Any) -> tuple[Any, list[list[float]]]:
        """The observation, and for each row a few of its floats, by which it can be recognised in a batch."""
        np, self._marks = self._np, []
        levels = np.atleast_1d(level)
        observation = self._brush(levels)
        marks = np.concatenate([*self._marks, np.zeros((len(levels), MARKS))], axis=1)[:, :MARKS]
        return observation, marks.tolist()

    def _brush_for(self, space: Any, example: Any) -> _Brush:
        parts = getattr(space, "spaces", None)
        if isinstance(example, Mapping):
            return self._dict_brush(
                parts if isinstance(parts, Mapping) else dict.fromkeys(example.keys(), space), example
            )
        if isinstance(parts, tuple) and isinstance(example, (tuple, list)):
            brushes = [self._brush_for(part, value) for part, value in zip(parts, example)]
            return lambda levels: tuple(brush(levels) for brush in brushes)
        if space is None or (hasattr(example, "shape") and getattr(space, "shape", None) != self._shape(example)):
            space = self._space_of(example)
        if hasattr(space, "low") and hasattr(space, "high"):
            return self._box_brush(space, example)
        if hasattr(space, "nvec"):
            return self._two_values(space.start, space.start + space.nvec - 1, example)
        if hasattr(space, "n") and hasattr(space, "start"):
            return self._two_values(space.start, space.start + space.n - 1, example)
        if hasattr(space, "n"):  # MultiBinary
            return self._two_values(self._np.zeros(space.shape, int), self._np.ones(space.shape, int), example)
        return self._constant(example)

    def _shape(self, example: Any) -> tuple[int, ...]:
        return tuple(example.shape[1:] if self._rows else example.shape)

    def _space_of(self, example: Any) -> Any:
        """For a part whose space is not declared, or is declared wrongly. Bytes are taken for an image."""
        values = arrays.on_host(example)
        if values.dtype.kind != "f" and values.dtype != "uint8":
            return None
        low, high = (-self._np.inf, self._np.inf) if values.dtype.kind == "f" else (0, 255)
        shape = self._shape(values)
        return SimpleNamespace(low=self._np.full(shape, low), high=self._np.full(shape, high), dtype=values.dtype)

    def _dict_brush(self, parts: Mapping[str, Any], example: Any) -> _Brush:
        # By Gymnasium's and PettingZoo's convention this key says which actions are legal, so it is no free datum.
        brushes = {
            key: self._constant(value) if key == "action_mask" else self._brush_for(parts.get(key), value)
            for key, value in example.items()
        }

        def brush(levels: Any) -> Any:
            painted = example.copy()  # of its own type, such as a TensorDict
            for key, own_brush in brushes.items():
                painted[key] = own_brush(levels)
            return painted

        return brush

    def _box_brush(self, space: Any, example: Any) -> _Brush:
        np = self._np
        shape = self._shape(example) if hasattr(example, "shape") else np.shape(space.low)
        low, high = (np.broadcast_to(bound, shape).astype(float) for bound in (space.low, space.high))
        dtype = np.dtype(space.dtype)
        if dtype.kind != "f":
            high = np.minimum(high, np.maximum(low, 0) + 255)
            low = np.maximum(low, high - 510)
            margin = (high - low) // 4
            both = (low + margin).astype(dtype), (high - margin).astype(dtype)
            has_room = len(shape) > 1 and margin.min() >= _SHADES
            return (
                self._with_stripes(*both, example) if self._striped and has_room else self._two_values(*both, example)
            )
        radius = np.minimum(high / 4 - low / 4, 1.0)
        centre = np.clip(0.0, low + 2 * radius, high - 2 * radius)
        if np.ndim(radius) == 1:
            radius[1::3] *= -1  # or a norm over the features would erase the level

        def brush(levels: Any) -> Any:
            values = (centre + np.multiply.outer(levels, radius)).astype(dtype)
            self._marks.append(values.reshape(len(levels), -1)[:, :MARKS])
            return self._like(example, values)

        return brush

    def _two_values(self, low: Any, high: Any, example: Any) -> _Brush:
        both = self._np.stack([low, high])
        return lambda levels: self._like(example, both[(levels > 0).astype(int)])

    def _with_stripes(self, low: Any, high: Any, example: Any) -> _Brush:
        """Along the longest axis, each stripe's shade is one digit of the level's size."""
        np = self._np
        both, longest = np.stack([low, high]), int(np.argmax(low.shape))
        places = _SHADES ** (np.arange(low.shape[longest]) * _STRIPES // low.shape[longest] + 1)
        along = [-1, *(size if axis == longest else 1 for axis, size in enumerate(low.shape))]

        def brush(levels: Any) -> Any:
            shades = np.multiply.outer(np.abs(levels), places) % _SHADES
            return self._like(example, both[(levels > 0).astype(int)] + shades.astype(both.dtype).reshape(along))

        return brush

    def _constant(self, example: Any) -> _Brush:
        return lambda levels: copy.deepcopy(example)

    def _like(self, example: Any, rows: Any) -> Any:
        values = rows if self._rows else rows[0, ...]
        if arrays.is_tensor(example):
            return example.new_tensor(values)
        if isinstance(example, self._np.ndarray):
            return values.astype(example.dtype)
        return type(example)(values.tolist()) if not self._rows else values
