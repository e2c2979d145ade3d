"""An action, an observation, a reward or a flag, however it is nested, as a list of arrays that a trace can hold."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from faulty_envs.probes.listeners.lockstep import trace
from faulty_envs.probes.taps.envs import arrays
from faulty_envs.probes.taps.learner.rounding import FINEST

_MOST_NUMBERS, _SAMPLE = 2**14, 256
_PLAIN = {bool: ("|b1", "?"), float: ("<f8", "<d")}  # as NumPy and `struct` spell them

#: Each array, and its checksum if the array here is only a sample.
Parts = list[tuple[trace.Packed, "int | None"]]


class Gap(NamedTuple):
    gap: float
    size: float
    unit: float  # of rounding, as a share. 0 for whole numbers.


def parts_of(value: Any, whole: bool = False) -> Parts:
    if kind := _PLAIN.get(type(value)):  # nearly every reward and flag, by a quicker way
        return [((kind[0], (), struct.pack(kind[1], value)), None)]
    return [_part(leaf, whole) for leaf in _leaves(value)]


def gap_between(own: Parts, leaders: Parts) -> Gap | None:
    """None if they cannot be laid side by side."""
    if len(own) != len(leaders):
        return None
    squares = sizes = unit = 0.0
    for (own_array, own_checksum), (leaders_array, leaders_checksum) in zip(own, leaders):
        one, other = trace.unpack(own_array), trace.unpack(leaders_array)
        if one.size != other.size or (distance := trace.distance(one, other)) is None:
            return None
        widths = [array.itemsize for array in (one, other) if array.dtype.kind == "f"]
        if not widths and (distance or own_checksum != leaders_checksum):
            return Gap(distance or 1.0, trace.length(other), 0.0)
        if widths:
            squares, sizes = squares + distance**2, sizes + trace.finite_length(other) ** 2
            unit = max(unit, 2.0**-10 if min(widths) == 2 else FINEST)
    return Gap(squares**0.5, sizes**0.5, unit)


def shown(parts: Parts) -> str:
    """Its numbers if they are few, or else its shapes."""
    values = [trace.unpack(array) for array, _ in parts]
    if sum(array.size for array in values) > 4:
        return "shape " + ", ".join("x".join(map(str, array.shape)) or "1" for array in values)
    return ", ".join(str(number) for array in values for number in array.ravel())


def with_parts(value: Any, parts: Parts) -> Any:
    """`value` in its own types, with the numbers of `parts`, which have its layout. A sampled array stays its own."""
    return _rebuilt(value, iter(parts))


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        for key in sorted(value.keys(), key=str):
            yield from _leaves(value[key])
    elif isinstance(value, (tuple, list)):
        for item in value:
            yield from _leaves(item)
    elif value is not None:
        yield value


def _part(leaf: Any, whole: bool) -> tuple[trace.Packed, int | None]:
    array = arrays.on_host(leaf)
    if array.dtype.kind not in "biuf":  # text. Any other object may show its address, which tells nothing.
        checksum = zlib.crc32(ascii(array.tolist()).encode()) if array.dtype.kind in "SU" else 0
        return ("|b1", (0,), b""), checksum
    if whole or array.size <= _MOST_NUMBERS:
        return trace.pack(array), None
    return trace.pack(array.ravel()[:: array.size // _SAMPLE | 1]), zlib.crc32(array.tobytes())


def _rebuilt(value: Any, parts: Iterator[tuple[trace.Packed, int | None]]) -> Any:
    if isinstance(value, Mapping):
        changed = value.copy()  # type: ignore[attr-defined]
        for key in sorted(value.keys(), key=str):
            changed[key] = _rebuilt(value[key], parts)
        return changed
    if isinstance(value, (tuple, list)):
        items = [_rebuilt(item, parts) for item in value]
        return getattr(type(value), "_make", type(value))(items)
    if value is None:
        return None
    array, checksum = next(parts)
    if checksum is not None:
        return value
    numbers = trace.unpack(array).reshape(getattr(value, "shape", ()))
    if arrays.is_tensor(value):
        held = value.new_tensor(numbers)
        return held + (value - value.detach()) if value.requires_grad else held  # a simulator may be differentiable
    if isinstance(value, import_module("numpy").ndarray):
        return numbers.astype(value.dtype)
    return type(value)(numbers.item()) if isinstance(value, (int, float)) or hasattr(value, "item") else value
