"""A leader's trace: a *stream* of entries for each env and each trained weight. It is removed with the trial's end.

Entries hold only Python's own types, since the two sides may have different releases of NumPy.
"""

from __future__ import annotations

import functools
import mmap
import os
import pickle
import struct
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from faulty_envs.probes import records

ENVS, WEIGHTS, DRAWS = ".env-steps", ".weight-steps", ".draws"

_HEADER = struct.Struct("<2idI")  # the process, the stream's turn in it, the time, and the entry's length

#: An array, as its type, shape and bytes.
Packed = tuple[str, tuple[int, ...], bytes]
Entry = dict[str, Any]


def pack(array: Any) -> Packed:
    return array.dtype.str, array.shape, array.tobytes()


def unpack(packed: Packed) -> Any:
    kind, shape, data = packed
    return import_module("numpy").frombuffer(data, kind).reshape(shape)


def length(array: Any) -> float:
    return float(import_module("numpy").linalg.norm(array.astype(float).ravel()))


def distance(one: Any, other: Any) -> float | None:
    """None if only one of them is finite somewhere. Where both have the same infinity, or a NaN, they agree."""
    np = import_module("numpy")
    one, other = one.astype(float).ravel(), other.astype(float).ravel()
    finite = np.isfinite(one) & np.isfinite(other)
    if not finite.all() and not np.array_equal(one[~finite], other[~finite], equal_nan=True):
        return None
    return length(one[finite] - other[finite])


def finite_length(array: Any) -> float:
    return length(array[import_module("numpy").isfinite(array)])


def write(kind: str, turn: int, at: float, entry: Entry) -> None:
    data = pickle.dumps(entry, 4)
    records.append(kind, _HEADER.pack(records.process_number(), turn, at, len(data)) + data)


def size(folder: Path, kinds: tuple[str, ...] = (ENVS, WEIGHTS)) -> int:
    return sum(os.path.getsize(file) for file in os.scandir(folder) if file.name.endswith(kinds))


class Stream:
    def __init__(self, data: mmap.mmap, process: int, turn: int) -> None:
        self._data, self.process, self.turn = data, process, turn
        self.number = 0  # among the trace's streams
        self.places: list[tuple[float, int, int]] = []  # each entry's time, start and end

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> Entry:
        at, start, end = self.places[index]
        return {**pickle.loads(self._data[start:end]), "at": at}

    def __iter__(self) -> Iterator[Entry]:
        return (self[index] for index in range(len(self)))

    @functools.cached_property
    def first(self) -> Entry:
        return self[0]


class Trace:
    """One kind of stream, from all the leader's processes. It is read at its first use."""

    def __init__(self, folder: str, kind: str) -> None:
        self._folder, self._kind = Path(folder), kind

    @functools.cached_property
    def streams(self) -> list[Stream]:
        files = [file for file in self._folder.glob(f"*{self._kind}") if file.stat().st_size]
        found = [stream for file in files for stream in _streams_in(file)]
        found.sort(key=lambda stream: (stream.process, stream.places[0][0], stream.turn))
        for number, stream in enumerate(found):
            stream.number = number
        return found


def _streams_in(file: Path) -> list[Stream]:
    with file.open("rb") as opened:
        data = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
    streams: dict[int, Stream] = {}
    start = _HEADER.size
    while start <= len(data):
        process, turn, at, count = _HEADER.unpack_from(data, start - _HEADER.size)
        if start + count > len(data):  # the leader was ended as it wrote this
            break
        if turn not in streams:
            streams[turn] = Stream(data, process, turn)
        streams[turn].places.append((at, start, start + count))
        start += count + _HEADER.size
    return list(streams.values())
