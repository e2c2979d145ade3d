"""Change one datum for each of a few steps, and see whether those steps' gradients notice."""

from collections.abc import Iterable
from concurrent.futures import Future
from functools import cached_property

import numpy as np

from harness.trials.audit.bench import Bench, calls_of
from harness.trials.audit.heads import Change, comparable, up_to_first_change
from harness.trials.audit.lab import Twin, finished
from harness.trials.audit.recording import Array, Call
from harness.trials.audit.rewards import Learner
from harness.trials.audit.values import ValueLayers

FEWEST_BYSTANDERS = 8


class Comparison:
    """A twin against the base, over at most `calls`. It differs at the rows `changed`, for the sake of `sites`."""

    def __init__(
        self, bench: Bench, learner: Learner, twin: Future[Twin], sites: list[int], changed: list[int], calls: int
    ) -> None:
        self._bench, self._learner, self._twin, self._most_calls = bench, learner, twin, calls
        self._sites, self._changed = sites, changed

    @cached_property
    def calls(self) -> int:
        """That the two made alike."""
        base, twin = self._bench.calls, self._twins_calls
        count = min(self._most_calls, comparable(base, twin, same_inputs=False))
        return up_to_first_change(base, twin, count) if self._learner.coverage.earliest else count

    @property
    def _twins_calls(self) -> list[Call]:
        return calls_of(self._twin)

    @cached_property
    def changes(self) -> list[Change]:
        return [Change(head, self._bench.calls, self._twins_calls, self.calls) for head in self._learner.clear_heads]

    @property
    def value_changes(self) -> list[Change]:
        """Normalised advantages carry a change to other steps, so a policy is asked only if there is no value."""
        return [change for change in self.changes if change.head.reading != "policy"] or self.changes

    def matters(self, sites: list[int], values_only: bool = False) -> bool | None:
        changes = self.value_changes if values_only else self.changes
        return any_of(self._moved(change, sites) for change in changes)

    def matters_at_any(self, sites: list[int], values_only: bool = False) -> bool | None:
        return any_of(self.matters([site], values_only) for site in sites)

    def leaves_alone(self, sites: list[int]) -> bool:
        return not any(change.amount[np.isin(change.row, sites)].any() for change in self.changes)

    def size_at(self, sites: list[int]) -> float | None:
        """The usual change of a value's gradient at these steps, where there is any."""
        change = self.value_changes[0]
        amounts = np.abs(change.amount[np.isin(change.row, sites)])
        return float(np.median(amounts[amounts > 0])) if amounts.any() else None

    def is_capped_at(self, sites: list[int]) -> bool:
        """One of these has the very gradient that the largest error of its batch has, as under Huber's loss."""
        for change in self.value_changes:
            sizes = np.abs(change.before)
            for sample in np.flatnonzero(change.live & np.isin(change.row, sites)):
                batch = sizes[change.call == change.call[sample]]
                if sizes[sample] == batch.max() and (batch == batch.max()).sum() > 1:
                    return True
        return False

    def _moved(self, change: Change, sites: list[int]) -> bool | None:
        """Whether most of these steps changed by far more than bystanders did, which only normalisers reach."""
        rows, amounts = self._bench.rows, change.amount
        own = [np.flatnonzero(change.live & (change.row == site)) for site in sites]
        if not (own := [samples for samples in own if len(samples)]):
            return None
        involved = np.isin(rows.episode_id, rows.episode_id[self._sites + self._changed])
        bystanders = change.readable & ~involved[change.row]
        tried = np.concatenate(own)
        batches = [change.call == call for call in np.unique(change.call[tried])]
        beside = bystanders & np.any(batches, axis=0)
        if change.head.reading == "policy" and beside.sum() < FEWEST_BYSTANDERS:
            return None
        sizes = np.abs(amounts)
        if change.head.reading != "size" and all((batch & bystanders).sum() >= FEWEST_BYSTANDERS for batch in batches):
            for batch in batches:  # its mean may have been taken off
                sizes[batch] = np.minimum(sizes[batch], np.abs(amounts[batch] - np.median(amounts[batch & bystanders])))
        later = bystanders & (rows.number[change.row] > rows.number[self._sites].min())
        noise = _noise(change, sizes, tried, bystanders, beside, later)
        return 2 * sum(bool(sizes[samples].max() > noise) for samples in own) > len(own)


def _noise(change: Change, sizes: Array, tried: Array, bystanders: Array, beside: Array, later: Array) -> float:
    """The most that normalisers can have moved the `tried` samples, with room to spare."""
    scales = np.abs(change.before)
    bounds = [1e-3 * np.median(scales[tried])]
    bounds += [10 * np.median(sizes[group]) for group in (beside, later) if group.any()]
    if (drifted := bystanders & (change.drift > 0)).any():  # running statistics of the observations
        gain = np.quantile(sizes[drifted] / change.drift[drifted], 0.75)
        bounds.append(3 * gain * np.quantile(change.drift[drifted], 0.98))
    if beside.any() and (typical := np.median(scales[beside])):  # a rescaling moves each sample by a share of itself
        bounds.append(4 * np.median(sizes[beside] / np.maximum(scales[beside], typical)) * scales[tried].max())
    return float(max(bounds))


def any_of(answers: Iterable[bool | None]) -> bool | None:
    """None if nothing answered."""
    given = [answer for answer in answers if answer is not None]
    return any(given) if given else None


class ChangedObservations(Comparison):
    """The twin starts at once. It shows any way in which the observations at `changed` count, and `nudged` only one."""

    def __init__(
        self, bench: Bench, learner: Learner, values: ValueLayers, role: str, sites: list[int], changed: list[int]
    ) -> None:
        twin = bench.start(role, values.watched, observations=bench.rows.address(changed))
        super().__init__(bench, learner, twin, sites, changed, len(bench.calls))
        self._values, self._role = values, role
        self._nudged: dict[tuple[frozenset[str], float], Comparison] = {}

    def nudged(self, layers: frozenset[str], size: float) -> Comparison:
        """With the observations as they were, and `size` added to what these layers make of them."""
        if (layers, size) not in self._nudged:
            located = self._values.locate(finished(self._twin), layers, self.calls)
            role = f"{self._role}-nudged-{len(self._nudged) + 1}"
            twin = self._values.nudge(role, located, size) if located else self._values.base
            comparison = Comparison(self._bench, self._learner, twin, self._sites, self._changed, self.calls)
            self._nudged[layers, size] = comparison
        return self._nudged[layers, size]
