"""Learn what happens to an observation between the env and the network, without changing either.

Each env shows its latest observation in shared memory, as it may live in another process. The first layer that runs
next is taken to have been given it. From a few dozen such pairs comes a straight line for each column.
"""

from __future__ import annotations

import mmap
import os
import struct
import sys
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from statistics import median
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import pauses
from faulty_envs.probes.taps import envs
from faulty_envs.probes.taps.envs import arrays
from faulty_envs.probes.taps.envs.interfaces import Interface
from faulty_envs.probes.taps.learner import modules

_BOARD = "observations"
_SLOTS, _MOST_ROWS, _COLUMNS = 128, 256, 8
_COUNTS = struct.Struct(f"{_SLOTS}I")  # how many observations each env has shown
_SHAPE = struct.Struct("2I")
_SLOT_SIZE = _SHAPE.size + 8 * _MOST_ROWS * _COLUMNS
_BOARD_SIZE = _COUNTS.size + _SLOTS * _SLOT_SIZE

_WINDOW = 48  # steps behind one set of lines
FIRST_STEPS = 8
_COUNT_EVERY = 100
_ROWS_KEPT = 4  # of each step


def install(settings: dict[str, Any]) -> None:
    envs.on_use(lambda env, interface: None if interface.name in ("parallel", "aec") else _Shower(interface))
    modules.layer_input.subscribe(_see_input)


@cache
def _board() -> mmap.mmap:
    """One for each rank, whose envs inherit its number."""
    with open(pauses.path(f"{_BOARD}-{_rank()}"), "a+b") as file:
        if os.fstat(file.fileno()).st_size < _BOARD_SIZE:
            file.truncate(_BOARD_SIZE)
        return mmap.mmap(file.fileno(), _BOARD_SIZE)


def _rank() -> int:
    own = journal.current()
    return own.rank if own else 0


def _columns(width: int) -> list[int]:
    count = min(width, _COLUMNS)
    return [index * width // count for index in range(count)]


class _Shower:
    """The env's side."""

    def __init__(self, interface: Interface) -> None:
        self._interface, self._shown, self._slot = interface, 0, _free_slot()
        self._steps, self._rows = 0, interface.rows or 1
        journal.write("env_watched")

    def reset(self, reset: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        result = reset(*arguments, **keywords)
        self._show(self._interface.read_reset(result))
        return result

    peek = reset

    def step(self, step: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        self._steps += 1
        if self._steps % _COUNT_EVERY == 0:
            journal.write("counted", worker=(self._slot or 0) + 1, steps=_COUNT_EVERY * self._rows)
        result = step(*arguments, **keywords)
        self._show(self._interface.read(result).observations)
        return result

    def _show(self, observation: Any) -> None:
        if self._slot is None or self._rows > _MOST_ROWS:
            return
        with suppress(TypeError, ValueError, KeyError, IndexError, RuntimeError):  # it is not made of numbers
            is_a_dict = isinstance(observation, Mapping)
            parts = [observation[key] for key in sorted(observation.keys())] if is_a_dict else [observation]
            columns = [arrays.on_host(part).reshape(self._rows, -1) for part in parts]
            table = sys.modules["numpy"].concatenate(columns, axis=1)
            data = _SHAPE.pack(*table.shape) + table[:, _columns(table.shape[1])].astype("d").tobytes()
            start = _COUNTS.size + self._slot * _SLOT_SIZE
            _board()[start : start + len(data)] = data
            self._shown += 1
            struct.pack_into("I", _board(), 4 * self._slot, self._shown)


def _free_slot() -> int | None:
    for slot in range(_SLOTS):
        with suppress(FileExistsError):
            os.mkdir(pauses.path(f"slot-{slot}"))
            return slot
    return None


class _Pairs:
    """Of the envs that step together. A step is a list of (observed, given) pairs for each column."""

    def __init__(self) -> None:
        self.first: list[list[list[tuple[float, float]]]] = []
        self.recent: deque[list[list[tuple[float, float]]]] = deque(maxlen=_WINDOW)
        self.fresh = 0
        self.width = 0
        self.waited = 0  # observations that went by until the first steps were complete


class _Network:
    """The network's side."""

    counts = bytes(_COUNTS.size)
    waiting: tuple[int, ...] = ()  # the slots whose observations no layer has been given yet
    latest: _Pairs | None = None
    trained_on: _Pairs | None = None
    told_first = False


_network = _Network()
_by_slots: dict[tuple[int, ...], _Pairs] = {}


def _see_input(given: Any) -> None:
    counts = _board()[: _COUNTS.size]
    if counts != _network.counts:
        before, now = _COUNTS.unpack(_network.counts), _COUNTS.unpack(counts)
        _network.counts, _network.waiting = counts, tuple(slot for slot in range(_SLOTS) if before[slot] != now[slot])
    if _network.waiting:
        with suppress(AttributeError, RuntimeError, TypeError):  # no plain tensor, as under vmap
            _pair(_network.waiting, given)


def _pair(slots: tuple[int, ...], given: Any) -> None:
    shown = [_shown(slot) for slot in slots]
    width, observed = shown[0][0], [row for _, rows in shown for row in rows]
    batch = [size for size in given.shape[:-1] if size != 1][:1] or [1]
    if batch != [len(observed)] and not (len(observed) == 1 and given.ndim > 2 and len(given) == 1):
        return  # another call, such as for the value of one final observation
    _network.waiting = ()
    table = given.reshape(len(observed), -1)
    if table.shape[1] < width or any(other != width for other, _ in shown):
        return
    offset = 0 if table.shape[1] % width else table.shape[1] - width  # the newest of stacked frames comes last
    rows = table[:, [offset + column for column in _columns(width)]].tolist()
    # Rows come in an order that we do not know. A normaliser keeps their ranks, so sorting pairs them.
    stride = -(-len(rows) // _ROWS_KEPT)
    step = [list(zip(sorted(raw), sorted(seen)))[::stride] for raw, seen in zip(zip(*observed), zip(*rows))]
    if all(journal.finite(raw + seen) is not None for column in step for raw, seen in column):
        pairs = _network.latest = _by_slots.setdefault(slots, _Pairs())
        pairs.recent.append(step)
        pairs.fresh, pairs.width = pairs.fresh + 1, width
        if len(pairs.first) < FIRST_STEPS:
            pairs.first.append(step)
            pairs.waited = _COUNTS.unpack(_network.counts)[slots[0]]


def _shown(slot: int) -> tuple[int, list[tuple[float, ...]]]:
    start = _COUNTS.size + slot * _SLOT_SIZE
    rows, width = _SHAPE.unpack_from(_board(), start)
    row = struct.Struct(f"{min(width, _COLUMNS)}d")
    return width, [row.unpack_from(_board(), start + _SHAPE.size + index * row.size) for index in range(rows)]


def steps() -> int:
    """About how often the envs have been called."""
    return sum(_COUNTS.unpack_from(_board()))


def tell(at_a_save: bool = False) -> None:
    """Before an update or a save. The envs that stepped last before an update are those that it trains on."""
    pairs = _network.trained_on if at_a_save else _network.latest
    if pairs is None:
        return
    _network.trained_on = pairs
    if not _network.told_first and len(pairs.first) == FIRST_STEPS:
        _network.told_first = True
        journal.write("first_inputs", pid=os.getpid(), columns=_by_column(pairs.first), waited=pairs.waited)
    if pairs.fresh >= _WINDOW or (at_a_save and pairs.fresh and 2 * len(pairs.recent) >= _WINDOW):
        pairs.fresh = 0
        lines = [fit(index, column) for index, column in zip(_columns(pairs.width), _by_column(pairs.recent))]
        journal.write("input_lines", pid=os.getpid(), lines=lines)


def _by_column(steps: Any) -> list[list[tuple[float, float]]]:
    return [[pair for step in column for pair in step] for column in zip(*steps)]


def fit(column: int, pairs: list[tuple[float, float]]) -> dict[str, float] | None:
    """By medians, as a few pairs are wrong. None if the column does not vary."""
    pairs = sorted(pairs)
    half = len(pairs) // 2
    slopes = [(y2 - y1) / (x2 - x1) for (x1, y1), (x2, y2) in zip(pairs, pairs[half:]) if x2 > x1]
    if len(slopes) < half // 2:
        return None
    slope = median(slopes)
    offset = median(y - slope * x for x, y in pairs)
    misses = sorted(abs(y - slope * x - offset) for x, y in pairs)
    # Pairs that are all in order hold no wrong one, and may lie on a fixed curve. Then every miss counts.
    is_in_order = all(earlier[1] <= later[1] for earlier, later in zip(pairs, pairs[1:]))
    miss = misses[-1 if is_in_order else len(misses) * 3 // 4]
    line = {"slope": slope, "offset": offset, "miss": miss, "low": pairs[0][0]}
    line.update(high=pairs[-1][0], column=column)
    return line if journal.finite(sum(line.values())) is not None else None
