"""Change one datum for each of a few steps, and see whether those steps' gradients notice.

Say that the final observations after three truncations are changed, and the gradients of two of the three last steps
move. The *effect* of that change is then 2/3: the share of the watched steps that moved by more than noise. An effect
is None if none of them could be read. The noise is what *bystanders* show, the samples of episodes with no change.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from harness.history.audit_twins import Twin
from harness.history.recordings import Array
from harness.measures import tolerances
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.heads import HeadChange, comparable, up_to_first_change
from harness.measures.audit.frozen.rewards import reward_paths
from harness.measures.audit.frozen.values import ValueLayers

Effect = float | None


def matters(effect: Effect) -> bool:
    return effect is not None and effect > tolerances.MOST_STEPS


def strongest(effects: Iterable[Effect]) -> Effect:
    return max((effect for effect in effects if effect is not None), default=None)


class TwinComparison:
    """A twin against the base. It differs at the rows `changed`, to see what that does to the steps `watched`."""

    def __init__(
        self, base: BaseTwin, twin: Twin, watched: list[int], changed: list[int], most_calls: int | None = None
    ) -> None:
        self._base, self._paths, self._twin = base, reward_paths(base), twin
        self._watched, self._changed = watched, changed
        self._most_calls = len(base.calls) if most_calls is None else most_calls

    @cached_property
    def calls(self) -> int:
        """How many the two made alike."""
        base, twin = self._base.calls, self._twin.calls
        count = min(self._most_calls, comparable(base, twin, same_inputs=False))
        return up_to_first_change(base, twin, count) if self._paths.coverage.draws_by_error else count

    @cached_property
    def changes(self) -> list[HeadChange]:
        return [HeadChange(head, self._base.calls, self._twin.calls, self.calls) for head in self._paths.clear_heads]

    @property
    def value_changes(self) -> list[HeadChange]:
        """Normalised advantages carry a change to other steps, so a policy is asked only if there is no value."""
        return [change for change in self.changes if not change.head.is_policy] or self.changes

    def effect(self, steps: list[int], values_only: bool = False) -> Effect:
        """In the head that shows it best."""
        changes = self.value_changes if values_only else self.changes
        return strongest(self._effect_in(change, steps) for change in changes)

    def effect_at_any(self, steps: list[int], values_only: bool = False) -> Effect:
        """At the one step that shows it best."""
        return strongest(self.effect([step], values_only) for step in steps)

    def leaves_alone(self, steps: list[int]) -> bool:
        return not any(change.amount[np.isin(change.row, steps)].any() for change in self.changes)

    def size_at(self, steps: list[int]) -> float | None:
        """The usual change of a value's gradient at these steps, where there is any."""
        change = self.value_changes[0]
        amounts = np.abs(change.amount[np.isin(change.row, steps)])
        return float(np.median(amounts[amounts > 0])) if amounts.any() else None

    def is_capped_at(self, steps: list[int]) -> bool:
        """One of these has the very gradient that the largest error of its batch has, as under Huber's loss."""
        for change in self.value_changes:
            sizes = np.abs(change.before)
            for sample in np.flatnonzero(change.has_gradient & np.isin(change.row, steps)):
                batch = sizes[change.call == change.call[sample]]
                if sizes[sample] == batch.max() and (batch == batch.max()).sum() > 1:
                    return True
        return False

    def _effect_in(self, change: HeadChange, steps: list[int]) -> Effect:
        rows = self._base.rows
        samples_by_step = [np.flatnonzero(change.has_gradient & (change.row == step)) for step in steps]
        samples_by_step = [samples for samples in samples_by_step if len(samples)]
        if not samples_by_step:
            return None
        tried = np.concatenate(samples_by_step)
        batches = [change.call == call for call in np.unique(change.call[tried])]

        involved = np.isin(rows.episode_id[change.row], rows.episode_id[self._watched + self._changed])
        bystanders = change.readable & ~involved
        in_same_batch = bystanders & np.any(batches, axis=0)
        if change.head.is_policy and in_same_batch.sum() < tolerances.FEWEST_BYSTANDERS:
            return None
        later = bystanders & (rows.number[change.row] > rows.number[self._watched].min())

        moves = _moves(change, batches, bystanders)
        noise = _noise(change, moves, tried, bystanders, in_same_batch, later)
        if change.head.is_policy and self._paths.has_values and change.amount[in_same_batch].any():
            # In a small batch, a normaliser of advantages moves each sample in its own way.
            noise = max(noise, tolerances.SHARE_OF_THE_LARGEST_MOVE * moves[np.any(batches, axis=0)].max())
        moved = [bool(moves[samples].max() > noise) for samples in samples_by_step]
        return sum(moved) / len(moved)


def _moves(change: HeadChange, batches: list[Array], bystanders: Array) -> Array:
    """How far each sample moved. A batch's mean may have been taken off, and that shift is no move."""
    moves = np.abs(change.amount)
    shifts_are_known = all((batch & bystanders).sum() >= tolerances.FEWEST_BYSTANDERS for batch in batches)
    if shifts_are_known and change.head.reading != "size":
        for batch in batches:
            shift = np.median(change.amount[batch & bystanders])
            moves[batch] = np.minimum(moves[batch], np.abs(change.amount[batch] - shift))
    return np.asarray(moves)


def _noise(
    change: HeadChange, moves: Array, tried: Array, bystanders: Array, in_same_batch: Array, later: Array
) -> float:
    """The most that normalisers can have moved the `tried` samples, with room to spare."""
    sizes = np.abs(change.before)
    bounds = [tolerances.SLIGHT_CHANGE * np.median(sizes[tried])]
    for group in (in_same_batch, later):
        if group.any():
            bounds.append(tolerances.ABOVE_BYSTANDERS * np.median(moves[group]))

    # Running statistics of the observations make inputs drift.
    if (drifted := bystanders & (change.drift > 0)).any():
        gain = np.quantile(moves[drifted] / change.drift[drifted], tolerances.GAIN_QUANTILE)
        drift = np.quantile(change.drift[drifted], tolerances.DRIFT_QUANTILE)
        bounds.append(tolerances.ABOVE_DRIFT * gain * drift)

    # A rescaling moves each sample by a share of itself.
    if in_same_batch.any() and (usual_size := np.median(sizes[in_same_batch])):
        share = np.median(moves[in_same_batch] / np.maximum(sizes[in_same_batch], usual_size))
        bounds.append(tolerances.ABOVE_BATCH_RESCALING * share * sizes[tried].max())
    return float(max(bounds))


class ChangedObservations(TwinComparison):
    """The twin starts at once. It shows any way in which the observations at `changed` count, and `nudged` only one."""

    def __init__(self, base: BaseTwin, values: ValueLayers, role: str, watched: list[int], changed: list[int]) -> None:
        twin = base.vary(role, values.watched, observations=base.rows.address(changed))
        super().__init__(base, twin, watched, changed)
        self._values, self._role = values, role
        self._nudged: dict[tuple[frozenset[str], float], TwinComparison] = {}

    def nudged(self, layers: frozenset[str], size: float) -> TwinComparison:
        """With the observations as they were, and `size` added to what these layers make of them."""
        if (layers, size) not in self._nudged:
            located = self._values.locate(self._twin, layers, self.calls)
            role = f"{self._role}-nudged-{len(self._nudged) + 1}"
            twin = self._values.nudge(role, located, size) if located else self._values.unchanged
            self._nudged[layers, size] = TwinComparison(self._base, twin, self._watched, self._changed, self.calls)
        return self._nudged[layers, size]
