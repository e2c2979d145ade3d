"""A loss is a way in which one restart did not go on from where the script was stopped."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harness.measures.preempt.restarts import Restart


class Loss(NamedTuple):
    restart: Restart
    what: str  # in words that go on from "after kill at update 42, "
    details: Sequence[str] = ()
    advice: str = ""
    is_certain: bool = True  # False if something harmless would look the same


def first_between_saves(losses: Iterable[Loss]) -> Loss | None:
    """The earliest after a fault between saves, and a certain one if there is any."""
    between = [loss for loss in losses if not loss.restart.hit_save]
    return min(between, key=lambda loss: (not loss.is_certain, loss.restart.life.number), default=None)
