"""What happened to the weights of the twin that really learns."""

from typing import NamedTuple

from harness.history.audit_events import WeightsWatched
from harness.history.model import History
from harness.measures import measure
from harness.measures.audit.obstacles import why_it_stopped
from harness.measures.audit.tapes import live_twin


class Learning(NamedTuple):
    weights: WeightsWatched
    ran_to_end: bool  # the script ended of itself, and so will do no more


@measure
def learning(history: History) -> Learning:
    twin = live_twin(history)
    if not (weights := twin.history.last(WeightsWatched)):
        raise why_it_stopped(twin)
    return Learning(weights, twin.ran_to_end)
