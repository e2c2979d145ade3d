"""What a learner takes and gives, free of torch."""

from typing import NamedTuple

import numpy as np

from harness.trainer.messages import Fragment, Transitions
from harness.trainer.policy import Array


class Batch(NamedTuple):
    transitions: Transitions
    ends: Array  # the last transition of each segment

    @classmethod
    def of(cls, fragments: list[Fragment]) -> "Batch":
        columns = zip(*(fragment.transitions for fragment in fragments), strict=True)
        transitions = Transitions(*map(np.concatenate, columns))
        ends = np.zeros(len(transitions.rewards), bool)
        ends[np.cumsum([segment.length for fragment in fragments for segment in fragment.segments]) - 1] = True
        return cls(transitions, ends)


class LearnerState(NamedTuple):
    """Copies, so they stay as they are while the learner goes on."""

    weights: Array
    adam_mean: Array
    adam_variance: Array
    adam_steps: Array

    @classmethod
    def fresh(cls, weights: Array) -> "LearnerState":
        return cls(weights, np.zeros_like(weights), np.zeros_like(weights), np.zeros((), np.float32))


class Learnt(NamedTuple):
    fragments: list[Fragment]
    state: LearnerState
    losses: dict[str, float]
