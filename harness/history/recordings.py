"""Read what a twin of an audit recorded. `faulty_envs/probes/records.py` writes it.

A recording has up to eight *parts*: the tape, gradients, estimates, pulls, actions, inputs, chances and tokens. Each
has a file for each process.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from faulty_envs.probes import records
from faulty_envs.probes.listeners.tape.tape import rewarded_step
from harness.history.audit_events import End, Place

Array = NDArray[Any]

ENDS: dict[End, int] = {"termination": records.TERMINATED, "truncation": records.TRUNCATED}
_WHOLE_NUMBERS = ("env", "row", "episode", "step", "end")
_ROW = np.dtype([*((name, "<i4") for name in _WHOLE_NUMBERS), ("t", "<f8"), ("marks", "<f4", records.MARKS)])
_ACTION = np.dtype(
    [("env", "<i4"), ("row", "<i4"), ("t", "<f8"), ("level", "<f4"), ("values", "<f4", records.ACTION_VALUES)]
)


@dataclass(frozen=True)
class GradientCall:
    """One call of `backward` or `grad`. Most of its arrays have a line for each *sample* in the batch."""

    loss: str  # calls of one kind use the same layers
    played: int  # rows, before it
    t: float
    line: str
    arrays: dict[str, Array]
    # The rest is known only for a call that was read in detail.
    precision: Literal["single", "device", "half"] = "single"  # `float32` on the CPU, or elsewhere; or less
    has_a_batch_norm: bool = False
    is_stepwise: bool = False  # a first layer is applied again and again, as with a memory that is written by hand
    mixing: list[dict[str, Any]] = field(default_factory=list)  # as `taps/learner/mixing.py` finds it

    def named(self, kind: str) -> dict[str, Array]:
        """Its arrays of one kind, by the rest of their names."""
        parts = ((*name.partition(" ")[::2], array) for name, array in self.arrays.items())
        return {rest: array for own_kind, rest, array in parts if own_kind == kind}

    def is_shaped_like(self, other: "GradientCall") -> bool:
        kinds = ("input", "head", "weights")
        shapes = [[array.shape for kind in kinds for array in call.named(kind).values()] for call in (self, other)]
        return self.loss == other.loss and shapes[0] == shapes[1]

    def agrees_with(self, other: "GradientCall", *kinds: str) -> bool:
        if not self.is_shaped_like(other):
            return False
        pairs = (
            pair for kind in kinds for pair in zip(self.named(kind).values(), other.named(kind).values(), strict=True)
        )
        return all(np.array_equal(*pair, equal_nan=True) for pair in pairs)


@dataclass(frozen=True)
class LayerUse:
    """One call of a dense layer that the twin was told to watch."""

    name: str
    calls: int  # for a gradient, that were recorded before it
    layer: str
    fingerprint: float
    arrays: dict[str, Array]
    t: float = 0.0
    stage: str = ""  # of the steering, if there was any

    @property
    def shape(self) -> str:
        """Of the layer's weight."""
        return self.layer.partition("#")[0]

    @property
    def process(self) -> int:
        return int(self.name.partition("/")[0])

    @property
    def outputs(self) -> Array:
        """The first ones of each sample, before any steering."""
        return self.arrays["outputs"]

    @property
    def inputs(self) -> Array:
        """A few numbers for each sample."""
        return self.arrays["inputs"]


@dataclass(frozen=True)
class Pull:
    """The gradient of one call at the outputs of one use."""

    name: str  # of the use
    call: int
    follows_a_use: bool  # its input comes from another watched layer, as a critic's may from an actor
    arrays: dict[str, Array]

    @property
    def gradient(self) -> Array:
        return self.arrays["gradient"]


@dataclass(frozen=True)
class Batch:
    """What a first layer was given while acting, or what a choice was drawn from."""

    shape: str  # of that layer's weight, or the number of choices
    t: float
    arrays: dict[str, Array]

    @property
    def rows(self) -> Array:
        return self.arrays["rows"]


class Actions:
    """Those that the envs were given, ordered by env and then by time."""

    def __init__(self, table: Array) -> None:
        table = table[np.lexsort((table["row"], table["env"]))]
        self.env, self.number, self.t, self.level = (table[name] for name in ("env", "row", "t", "level"))
        #: A column for each of an action's first numbers.
        self.values = table["values"][:, ~np.isnan(table["values"]).all(0)]

    def __len__(self) -> int:
        return len(self.env)


class Rows:
    """The observations of all envs, ordered by env and then by time. Elsewhere a *row* is an index into these."""

    def __init__(self, table: Array) -> None:
        table = table[np.lexsort((table["row"], table["env"]))]
        self.env, self.number, self.episode, self.step, self.end = (table[name] for name in _WHOLE_NUMBERS)
        self.t, self.marks = table["t"], table["marks"]

    def __len__(self) -> int:
        return len(self.env)

    @cached_property
    def episode_id(self) -> Array:
        """One number for each episode of each env."""
        return np.asarray(self.env.astype(np.int64) << 24 | self.episode)

    @cached_property
    def acted_on(self) -> Array:
        """A step was taken from it."""
        follows = (self.episode_id[1:] == self.episode_id[:-1]) & (self.step[1:] > self.step[:-1])
        return np.append(follows, False)

    @cached_property
    def quiet(self) -> Array:
        """The steps after their episode's reward. Their returns are zero, however rewards are scaled."""
        return np.asarray(self.acted_on & (self.step > rewarded_step(self.episode)))

    @cached_property
    def by_env(self) -> dict[int, slice]:
        envs, starts, counts = (part.tolist() for part in np.unique(self.env, return_index=True, return_counts=True))
        return {env: slice(start, start + count) for env, start, count in zip(envs, starts, counts, strict=True)}

    def rewarded(self, step: int) -> Array:
        return np.flatnonzero(self.acted_on & (self.step == step) & (rewarded_step(self.episode) == step))

    def stride(self, trained: Array) -> int:
        """The steps of the env in each step of the learner: more than one where actions are repeated."""
        known = trained[trained >= 0]
        return int(np.gcd.reduce(self.step[known[self.acted_on[known]]] - 1)) or 1

    def last_steps(self, end: End) -> Array:
        """Of the episodes that ended so, and were followed by another."""
        rows = np.flatnonzero(self.end[:-2] == ENDS[end])
        return np.asarray(rows[self.env[rows + 2] == self.env[rows]] - 1)

    def first_steps_after(self, last_steps: Array) -> Array:
        """Of the episodes that follow. A script may reset twice, so that is not always two rows on."""
        ends_its_env = np.append(self.env[1:] != self.env[:-1], True)
        stops = np.flatnonzero(self.acted_on | ends_its_env)
        return np.asarray(stops[np.searchsorted(stops, last_steps + 2)])

    def find(self, actions: Actions) -> Array:
        """The row that each was taken at, or -1 if it is not among these."""
        own, wanted = (each.env.astype(np.int64) << 32 | each.number for each in (self, actions))
        places = np.searchsorted(own, wanted).clip(max=len(self) - 1)
        return np.where(own[places] == wanted, places, -1)

    def address(self, rows: Any) -> list[list[int]]:
        """As the tape's settings name them."""
        return [[int(self.env[row]), int(self.number[row])] for row in rows]

    def place(self, row: int, envs: Array) -> Place:
        """`envs` are those that the user would count."""
        return Place(int(np.searchsorted(envs, self.env[row])) + 1, int(self.episode[row]), int(self.step[row]))


def read_rows(files: list[bytes]) -> Rows:
    return Rows(_table(files, _ROW))


def read_actions(files: list[bytes]) -> Actions:
    return Actions(_table(files, _ACTION))


def read_batches(files: list[bytes]) -> list[Batch]:
    return sorted((Batch(**entry) for raw in files for entry in entries(raw)), key=lambda each: each.t)


def read_pulls(files: list[bytes]) -> list[Pull]:
    return [Pull(**entry) for raw in files for entry in entries(raw)]


def read_calls(files: list[bytes]) -> list[GradientCall]:
    """Those of the process that made the most."""
    by_process = [[GradientCall(**entry) for entry in entries(raw)] for raw in files]
    return max(by_process, key=len, default=[])


def read_uses(files: list[bytes]) -> dict[str, LayerUse]:
    return {entry["name"]: LayerUse(**entry) for raw in files for entry in entries(raw)}


def _table(files: list[bytes], line: np.dtype[Any]) -> Array:
    """The last line of a file may be torn."""
    return np.frombuffer(b"".join(raw[: len(raw) - len(raw) % line.itemsize] for raw in files), line)


def entries(raw: bytes) -> Iterator[dict[str, Any]]:
    """Each header, with its `arrays`. The last may be torn."""
    at = 0
    while (line_end := raw.find(b"\n", at)) >= 0:
        header, at, arrays = json.loads(raw[at:line_end]), line_end + 1, {}
        for name, (height, width) in header.pop("shapes").items():
            if at + 4 * height * width > len(raw):
                return
            arrays[name] = np.frombuffer(raw, "<f4", height * width, at).reshape(height, width)
            at += 4 * height * width
        yield {**header, "arrays": arrays}
