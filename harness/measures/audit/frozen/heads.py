"""The samples of each head, and how a twin changed their gradients.

A *head* is a network's last layer, and an *entry* is a first one. A *sample* is one line of a batch that went through
them. The gradient at a sample is recorded as its sum over the head's outputs, and then a few projections.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from harness.history.recordings import Array, GradientCall
from harness.measures import tolerances
from harness.measures.audit.frozen.naming import UNKNOWN, Names

#: How to read one signed number from a sample's gradient. A *policy* head's is the constant that weighs the sample,
#: such as its advantage. A *value* head's is its error. For one such as a softmax over returns, there is only a *size*.
Reading = Literal["policy", "value", "size"]


@dataclass(frozen=True, eq=False)
class Head:
    name: str
    entry: str
    pairs: dict[int, Array]  # by call, each sample's index at the entry; -1 if it has none
    call: Array  # these two are for each sample
    row: Array
    line: str
    reading: Reading = "size"
    spared: tuple[int, ...] = ()  # its outputs that no reward reaches, such as the value of a bonus

    @property
    def is_policy(self) -> bool:
        return self.reading == "policy"

    def recorded(self, calls: list[GradientCall], kind: str) -> Array | None:
        """A line for each sample, as it was recorded. None if some call lacks it."""
        parts = [calls[number].arrays.get(f"{kind} {self.name}") for number in self.pairs]
        found = [part for part in parts if part is not None]
        return np.concatenate(found) if len(found) == len(parts) else None

    def width(self, calls: list[GradientCall]) -> int:
        """How many outputs it has. 0 if that is not known."""
        columns = self.recorded(calls, "columns")
        return 0 if columns is None else int(columns[0, -1])

    def layer(self, calls: list[GradientCall]) -> tuple[str, float]:
        """The shape of its weight, and that weight's fingerprint."""
        own = [item for item in calls[self.call[0]].named("layer").items() if item[0].split()[0] == self.name]
        name, fingerprint = own[0]
        return name.split()[1], float(fingerprint[0, 0])

    def gather(self, calls: list[GradientCall], kind: str, count: int) -> Array:
        """A line for each sample in the first `count` calls. A mean over a batch is undone."""
        own = [(calls[number].arrays, pairs) for number, pairs in self.pairs.items() if number < count]
        if kind == "input":
            parts = [arrays[f"input {self.entry}"][pairs] for arrays, pairs in own]
        else:
            parts = [arrays[f"{kind} {self.name}"].astype(float) * len(pairs) for arrays, pairs in own]
        return np.nan_to_num(np.concatenate(parts), posinf=0, neginf=0) if parts else np.zeros((0, 8))


def find_heads(calls: list[GradientCall], names: Names) -> list[Head]:
    """Those whose samples can be named. A layer is another head in each kind of loss."""
    found: defaultdict[tuple[str, str], defaultdict[str, dict[int, Array]]] = defaultdict(lambda: defaultdict(dict))
    for number, call in enumerate(calls):
        for name, pairs in call.named("pairs").items():
            head, entry = name.split()
            if number in names.get(entry, ()):
                found[call.loss, head][entry][number] = pairs[:, 0].astype(int)
    heads = []
    for (_, head), by_entry in found.items():
        options = []
        for entry, paired in by_entry.items():
            rows = np.concatenate([np.append(names[entry][number], UNKNOWN)[pairs] for number, pairs in paired.items()])
            numbers = np.concatenate([np.full(len(pairs), number) for number, pairs in paired.items()])
            options.append(Head(head, entry, paired, numbers, rows, calls[numbers[0]].line))
        heads.append(max(options, key=lambda option: int((option.row != UNKNOWN).sum())))
    return heads


def comparable(base: list[GradientCall], twin: list[GradientCall], same_inputs: bool) -> int:
    """How many calls, from the first, the twins made alike."""
    for number, (one, other) in enumerate(zip(base, twin, strict=False)):
        if not (one.agrees_with(other, "input") if same_inputs else one.is_shaped_like(other)):
            return number
    return min(len(base), len(twin))


def up_to_first_change(base: list[GradientCall], twin: list[GradientCall], count: int) -> int:
    """For a learner that draws its next samples by the errors of the last."""
    return next((number + 1 for number in range(count) if not base[number].agrees_with(twin[number], "head")), count)


class HeadChange:
    """One head in two twins, over their first `count` calls. Every array has an item for each sample."""

    def __init__(self, head: Head, base: list[GradientCall], twin: list[GradientCall], count: int) -> None:
        self.head, self._twins, self._count = head, (base, twin), count
        self.call, self.row = head.call[head.call < count], head.row[head.call < count]
        self._before, self._after = self._both("head")

    def _both(self, kind: str) -> list[Array]:
        return [self.head.gather(calls, kind, self._count) for calls in self._twins]

    @cached_property
    def noticed(self) -> bool:
        """By more than rounding."""
        largest = _norm(self._before).max(initial=0)
        return bool(_norm(self.difference).max(initial=0) > tolerances.NOTICED_CHANGE * largest)

    def with_reading(self) -> Head:
        """The head, read as its answer to a changed reward suggests."""
        difference = self.difference
        changed = _norm(difference) > tolerances.SLIGHT_CHANGE * _norm(difference).max()
        before, after = (unweighted[changed] for unweighted in self._both("unweighted"))
        if (_norm(after - before) < tolerances.SLIGHT_CHANGE * _norm(before)).mean() > tolerances.MOST_STEPS:
            return replace(self.head, reading="policy")
        sums_show_it = (
            np.median(np.abs(difference[changed, 0]) / _norm(difference[changed])) > tolerances.CHANGE_IN_THE_SUM
        )
        trained = (self._before[changed, 1:] != 0).all(0)
        spared = np.flatnonzero(trained & (difference[:, 1:] == 0).all(0))
        return replace(self.head, reading="value" if sums_show_it else "size", spared=tuple(spared.tolist()))

    @cached_property
    def begins_with_a_policy(self) -> bool:
        """Its first output reads like a policy's, as where one layer gives the logits and then a value."""
        first = np.abs(self.difference[:, 1])
        changed = first > tolerances.SLIGHT_CHANGE * first.max(initial=0)
        before, after = (unweighted[changed, 1] for unweighted in self._both("unweighted"))
        steady = np.abs(after - before) < tolerances.SLIGHT_CHANGE * np.abs(before)
        return bool(changed.any() and steady.mean() > tolerances.MOST_STEPS)

    @cached_property
    def unweighted_changed(self) -> bool:
        """More changed than the constants that weigh the samples."""
        before, after = self._both("unweighted")
        return bool((_norm(after - before) > tolerances.SLIGHT_CHANGE * _norm(before)).any())

    @property
    def difference(self) -> Array:
        return np.asarray(self._after - self._before)

    @cached_property
    def _readings(self) -> tuple[Array, Array, Array]:
        """In each twin, and whether the sample can be read."""
        readable = self.row != UNKNOWN
        if not self.head.is_policy:
            before = self._before[:, 0] if self.head.reading == "value" else _norm(self._before)
            return before, self._after[:, 0], readable
        weights = []
        for gradient, unweighted in zip((self._before, self._after), self._both("unweighted"), strict=True):
            sizes = _norm(unweighted)
            readable &= sizes > tolerances.READABLE_POLICY_GRADIENT * np.median(sizes) if len(sizes) else True
            weights.append((gradient * unweighted)[:, 1:].sum(1) / np.where(sizes > 0, sizes, 1) ** 2)
        return weights[0], weights[1], readable

    @property
    def before(self) -> Array:
        return self._readings[0]

    @property
    def readable(self) -> Array:
        return self._readings[2]

    @cached_property
    def has_gradient(self) -> Array:
        """A sample that is masked or clipped away in both twins can show nothing."""
        return np.asarray(self.readable & (_norm(self._before) + _norm(self._after) > 0))

    @cached_property
    def amount(self) -> Array:
        """0 where only rounding differs."""
        before, after, readable = self._readings
        amount = _norm(self._after - self._before) if self.head.reading == "size" else after - before
        return np.where(readable & (np.abs(amount) > tolerances.GRADIENT_ROUNDING * np.abs(before)), amount, 0)

    @cached_property
    def drift(self) -> Array:
        """How far each sample's input moved."""
        before, after = self._both("input")
        return np.asarray(np.abs(after - before).max(1, initial=0))


def _norm(gradients: Array) -> Array:
    return np.asarray(np.linalg.norm(gradients[:, 1:], axis=1))
