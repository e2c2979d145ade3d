"""What does the policy see, and what does it remember?

Two steered twins differ in the order of the last two observations of each episode, in the last env:

    step       8     9   | final |  1   2  ...  7
    one      +0.8  -0.8  |       |
    other    -0.8  +0.8  |       |      ^       ^
               ^                      early    late
    the policy must notice          it must notice nothing

A running normaliser ends up the same in both, or nearly. What is left is its *drift*, which the first layer's input
still shows at the late step. A batch norm drifts too, by what it learns from, and no input shows that.
"""

from dataclasses import dataclass
from statistics import median_low
from typing import Literal

import numpy as np

from harness.history.audit_events import End, MemoryMade, Place, StateAdvancedTwice
from harness.history.audit_twins import Twin
from harness.history.model import History
from harness.history.recordings import ENDS, Array
from harness.measures import NotAsked, measure, tolerances
from harness.measures.audit.acting.steered import acting_base, acting_envs, reordered_twin, steered
from harness.measures.audit.frozen.base import BaseTwin, once_for_each_base
from harness.measures.audit.frozen.samples import ends_passed, has_plain_inputs

_EARLY, _LATE = 2, (6, 7)  # in the first step's window, the final observation may be valued too
_NO_POLICY = "no dense layer was seen to choose the actions in the first steps"


@dataclass(frozen=True)
class Sight:
    """Of the steps whose observation was the first to differ."""

    tried: list[Place]
    noticed: int
    noticed_a_step_later: bool


@dataclass(frozen=True)
class Trace:
    """How far the policy's outputs differ after the episode, as a share of what they do at the changed steps."""

    where: End | Literal["another env"]
    changed: Place
    early: float
    late: float
    drift: float  # the same share, of the first layer's input at the late step

    @property
    def size(self) -> float:
        return max(self.early, self.late)


@dataclass(frozen=True)
class Memory:
    traces: list[Trace]
    advanced_twice: list[StateAdvancedTwice]


@measure
def sight(history: History) -> Sight:
    pair = _pair(acting_base(history))
    firsts = [action for action in pair.firsts if pair.change(action) is not None]
    seen = pair.acted.row[pair.acted.stage != ""]
    if not len(seen):
        raise NotAsked(_NO_POLICY)
    noticed = sum(bool(pair.change(action)) for action in firsts)
    # A policy that repeats its actions may be shown a blend of the observations between.
    if not noticed and (len(firsts) <= tolerances.FEWEST_EPISODES or not (np.diff(seen) == 1).any()):
        raise NotAsked("the policy ran for too few of the steps whose observation was changed")
    later = any(pair.change(action + 1) for action in firsts if action + 1 < len(pair.acted.row))
    return Sight([pair.place(action) for action in firsts], noticed, later)


@measure
def memory(history: History) -> Memory:
    base = acting_base(history)
    watched = memory_twin(base)
    twice = watched.history.of(StateAdvancedTwice) if watched else []
    if not (traces := traces_of_earlier_episodes(base)) and not twice:
        raise NotAsked("the policy was not seen to act in the episodes after a changed observation")
    return Memory(traces, list(twice))


def memory_twin(base: BaseTwin) -> Twin | None:
    """For a recurrent layer. It goes on past the first update, and past the end of a rollout."""
    if not base.twin.history.of(MemoryMade):
        return None
    return base.play("memory", len(base.rows) + 10 * len(acting_envs(base)), {"memory": {}})


@once_for_each_base
def traces_of_earlier_episodes(base: BaseTwin) -> list[Trace]:
    pair = _pair(base)
    own = [change for action in pair.changed if (change := pair.change(action, "own"))]
    if not own:
        return []
    unit, rows = float(np.median(own)), pair.acted.twin.rows
    # The script takes an end that it ignores for none.
    ignored = [event.end for event in ends_passed(base)]
    ends = {end: rows.last_steps(end) for end in ENDS if end not in ignored}
    traces = [pair.trace(end, last_steps, "own", unit) for end, last_steps in ends.items()]
    every = np.concatenate([rows.last_steps(end) for end in ENDS])
    traces.append(pair.trace("another env", every, "others", unit))
    return [trace for trace in traces if trace]


class _Pair:
    def __init__(self, base: BaseTwin) -> None:
        other = reordered_twin(base)
        self.acted, self._others, self._other_inputs = steered(base), other.uses, other.inputs
        self._may_drift = not has_plain_inputs(base)
        self._drifts_unseen = any(call.has_a_batch_norm for call in base.calls)
        self._input_times = np.array([batch.t for batch in self.acted.twin.inputs])
        acted, rows = self.acted, self.acted.twin.rows
        self._action_at = {row: action for action, row in enumerate(acted.row.tolist())}
        levels = np.full(len(rows) + 1, np.nan)
        levels[rows.find(other.actions)] = other.actions.level
        differs = levels[acted.row] == -acted.level
        self.changed: list[int] = np.flatnonzero(differs).tolist()
        self.firsts = [action for action in self.changed if not differs[action - 1]]

    def place(self, action: int) -> Place:
        return self.acted.twin.rows.place(self.acted.row[action], np.array(self.acted.envs))

    def change(self, action: int, whose: Literal["own", "others", "any"] = "any") -> float | None:
        """How far the policy's outputs differ in that action's window. None if that was not seen."""
        acted, changes = self.acted, []
        for layer, use in acted.uses[action].items():
            other, sample = self._others.get(use.name), acted.sample_of(action, use)
            # Another layer that is steered may lie before the policy's, and hide a change from it. A value's does not.
            counts = not acted.drivers or layer in acted.drivers or (whose == "any" and use.outputs.shape[1] > 1)
            if not counts or not other or other.outputs.shape != use.outputs.shape:
                continue
            differences = np.nan_to_num(np.abs(other.outputs - use.outputs)).max(1)
            differences[differences <= tolerances.OUTPUT_ROUNDING * np.abs(use.outputs).max()] = 0
            if whose == "any":
                changes.append(differences.max())
            elif whose == "own" and sample is not None:
                changes.append(differences[sample])
            elif whose == "others" and sample is not None and len(differences) == len(acted.envs) > 1:
                changes.append(np.delete(differences, sample).max())
        return float(max(changes)) if changes else None

    def _input_change(self, action: int) -> float | None:
        """In the last call of a first layer before that action."""
        last = int(np.searchsorted(self._input_times, self.acted.t[action])) - 1
        if not 0 <= last < len(self._other_inputs):
            return None
        one, other = self.acted.twin.inputs[last].rows, self._other_inputs[last].rows
        return float(np.abs(one - other).max()) if one.shape == other.shape else None

    def _drift(self, late_actions: list[int]) -> float:
        """As large as the change itself, where it was not seen."""
        if self._drifts_unseen:
            return 1.0
        if not self._may_drift:
            return 0.0
        own, late = (
            [x for x in map(self._input_change, each) if x is not None] for each in (self.changed, late_actions)
        )
        return float(np.median(late) / np.median(own)) if late and own and np.median(own) else 1.0

    def trace(
        self, where: End | Literal["another env"], last_steps: Array, whose: Literal["own", "others"], unit: float
    ) -> Trace | None:
        rows = self.acted.twin.rows
        early, late, places, late_actions = [], [], [], list[int]()
        for last, first in zip(last_steps.tolist(), rows.first_steps_after(last_steps).tolist(), strict=True):
            if (changed := self._action_at.get(last)) is None or changed not in self.changed:
                continue
            actions = [self._action_at.get(first + step - 1) for step in (_EARLY, *_LATE)]
            changes = [None if action is None else self.change(action, whose) for action in actions]
            seen_late = [change for change in changes[1:] if change is not None]
            if changes[0] is not None and (seen_late or not changes[0]):
                early.append(changes[0] / unit)
                late.append(max(seen_late, default=0.0) / unit)
                late_actions += [action for action in actions[1:] if action is not None]
                places.append(self.place(changed))
        if len(early) < tolerances.FEWEST_EPISODES:
            return None
        return Trace(where, places[0], median_low(early), median_low(late), self._drift(late_actions))


@once_for_each_base
def _pair(base: BaseTwin) -> _Pair:
    return _Pair(base)
