"""Pure measures: recordings -> numbers. A measure that has no number to give raises one of the errors here."""

import functools
from collections.abc import Callable
from typing import TypeVar, cast

from harness.history.model import History

T = TypeVar("T")
Measure = Callable[[History], T]


class NoSubject(Exception):
    """The target has no such thing, so a check that needs this measure does not apply."""


class NotAsked(NoSubject):
    """The target may have such a thing, but gave no way to ask about it. A pass stands, and says so."""


class Unmeasurable(Exception):
    """The recordings cannot tell, so a check that needs this measure is inconclusive. Arguments: why, and details."""


def measure(compute: Measure[T]) -> Measure[T]:
    """Compute it once for each history, however many checks need it."""

    @functools.wraps(compute)
    def remembered(history: History) -> T:
        if compute not in history.measured:
            history.measured[compute] = compute(history)
        return cast(T, history.measured[compute])

    return remembered
