"""Journal which experience the learner trains on: what this life has just made, what it made long ago, or neither.

A *row* is one observation, known by a fingerprint. The life *makes* a row when an env gives it, or when a network is
run on it to act. The rows of the largest batch before an update are those that it *trains* on. A *round* is a stretch
of updates with no new row in between.

To bound the memory, only a sample of the rows is followed: those whose fingerprints are multiples of `one_in`.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from faulty_envs import journal
from faulty_envs.probes.listeners import tolerances
from faulty_envs.probes.listeners.digests import training
from faulty_envs.probes.taps import envs, processes
from faulty_envs.probes.taps.envs import arrays
from faulty_envs.probes.taps.envs.interfaces import Interface
from faulty_envs.probes.taps.learner import first_layers, optimizers

_MOST_FOLLOWED, _MOST_COLUMNS = 8192, 512
_ROWS_IN_AN_EVENT = 16
_MOST_FIRST_ROWS, _MOST_FIRST_UPDATES = 2048, 200
_AN_ENV = 0
_BLANK = 0  # the fingerprint of a row of zeros


class _Batch(NamedTuple):
    layer: int
    rows: list[int]
    size: int
    records_gradient: bool


class _Making(NamedTuple):
    """When a row was last made, and by which env or layers."""

    round: int
    rows_before: int
    makers: frozenset[int]


class _Experience:
    def __init__(self) -> None:
        self.one_in = 1
        self.batches: list[_Batch] = []  # since the last update
        self._made: dict[int, _Making] = {}
        self._round = self._rows_made = self._rows_made_by_last_update = 0
        self._new_rows: list[int] = []
        self._counts: Counter[str] = Counter()  # as `ExperienceMade` has them
        self._first_rows: set[int] = set()
        self._has_met_a_blank = False

    def make(self, maker: int, rows: list[int]) -> None:
        for row in rows:
            if row % self.one_in:
                continue
            earlier = self._made.get(row)
            if earlier is None:
                self._new_rows.append(row)
            elif maker in earlier.makers and earlier.rows_before < self._rows_made - len(rows) * self.one_in:
                self._counts["repeats"] += 1
            self._rows_made += self.one_in if earlier is None else 0
            makers = (earlier.makers if earlier else frozenset()) | {maker}
            self._made[row] = _Making(self._round, self._rows_made, makers)
        while len(self._made) > _MOST_FOLLOWED:
            self.one_in *= 2
            self._made = {row: making for row, making in list(self._made.items()) if not row % self.one_in}
            self._new_rows = [row for row in self._new_rows if not row % self.one_in]

    def note_update(self) -> None:
        batches, self.batches = self.batches, []
        size = max((batch.size for batch in batches if batch.records_gradient), default=0)
        for batch in batches:
            if batch.size != size:
                self.make(batch.layer, batch.rows)
        self._round += self._rows_made > self._rows_made_by_last_update
        self._rows_made_by_last_update = self._rows_made
        trained = {row for batch in batches if batch.records_gradient and batch.size == size for row in batch.rows}
        self._count(trained)
        self._tell_of_first(trained)
        if len(self._new_rows) >= _ROWS_IN_AN_EVENT:
            rows, self._new_rows = self._new_rows, []
            journal.write("experience_made", n=training.update_count(), rows=rows, one_in=self.one_in, **self._counts)
            self._counts.clear()

    def _count(self, trained: set[int]) -> None:
        known = [making for row in trained if (making := self._made.get(row))]
        old = sum(map(self._is_old, known))
        self._counts.update(trained=len(trained), old=old, updates=int(bool(known)), updates_with_old=int(bool(old)))
        if _BLANK in trained and _BLANK not in self._made and not self._has_met_a_blank:
            self._has_met_a_blank = True
            journal.write("blank_trained")

    def _is_old(self, making: _Making) -> bool:
        rounds, rows = self._round - making.round, self._rows_made - making.rows_before
        is_far_back = rounds > tolerances.ROUNDS_TO_BE_OLD and rows >= tolerances.ROWS_TO_BE_OLD
        return is_far_back or rounds > tolerances.ROUNDS_TO_BE_SURELY_OLD

    def _tell_of_first(self, trained: set[int]) -> None:
        """The first rows that a life trains on show whether it has inherited any."""
        if len(self._first_rows) >= _MOST_FIRST_ROWS or training.update_count() >= _MOST_FIRST_UPDATES:
            return
        if rows := sorted(trained - self._first_rows)[:_MOST_FIRST_ROWS]:
            self._first_rows.update(rows)
            own, others = [row for row in rows if row in self._made], [row for row in rows if row not in self._made]
            journal.write("first_trained", own=own, others=others)


_experience = _Experience()


def install(settings: dict[str, Any]) -> None:
    envs.on_use(lambda env, interface: None if interface.name in ("parallel", "aec") else _EnvWatcher(interface))
    first_layers.given.subscribe(_see_batch)
    optimizers.step_begins.subscribe(lambda _: _experience.note_update())
    processes.after_fork(in_child=_forget)


def _forget() -> None:
    global _experience
    _experience = _Experience()


def _see_batch(layer: int, table: Any, records_gradient: bool) -> None:
    if "numpy" in sys.modules:
        with suppress(RuntimeError, TypeError):  # no plain tensor, as under vmap
            rows = [row for row in _fingerprints(table) if not row % _experience.one_in]
            _experience.batches.append(_Batch(layer, rows, len(table), records_gradient))


class _EnvWatcher:
    #: This many starts of episodes are journalled, to tell a life that plays the same ones as another.
    _FIRST_STARTS = 4

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        # One that comes into use later is for evaluation, which may rightly begin alike each time.
        self._starts = self._FIRST_STARTS if training.has_updated() else 0

    def reset(self, reset: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        result = reset(*arguments, **keywords)
        rows = self._make(self._interface.read_reset(result))
        if rows and self._starts < self._FIRST_STARTS:
            self._starts += len(rows)
            journal.write("episodes_began", rows=rows[: self._FIRST_STARTS])
        return result

    def step(self, step: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        result = step(*arguments, **keywords)
        self._make(self._interface.read(result).observations)
        return result

    def _make(self, observation: Any) -> list[int]:
        if isinstance(observation, Mapping):
            observation = next(arrays.leaves(observation), None)
        rows: list[int] = []
        with suppress(AttributeError, TypeError, ValueError, RuntimeError, KeyError):  # it is no array of numbers
            rows = _fingerprints(observation.reshape(self._interface.rows or 1, -1))
        _experience.make(_AN_ENV, rows)
        return rows


def _fingerprints(table: Any) -> list[int]:
    """Of the numbers in half precision, as a checkpoint may hold them."""
    numpy = sys.modules["numpy"]
    stride = table.shape[1] // _MOST_COLUMNS | 1  # an odd one visits every channel
    with numpy.errstate(all="ignore"):
        halves = arrays.on_host(table[:, ::stride]).astype("float32").astype("float16")
    bits = halves.view("uint16").astype("uint64")
    fingerprints: list[int] = ((bits @ _multipliers(bits.shape[1])) >> numpy.uint64(24)).tolist()
    return fingerprints


@lru_cache(maxsize=32)
def _multipliers(count: int) -> Any:
    """The same in every life, and drawn from none of the script's generators."""
    from hashlib import shake_128

    return sys.modules["numpy"].frombuffer(shake_128(b"rows").digest(8 * count), "uint64")
