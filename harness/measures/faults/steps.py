"""What became of the steps that an adapter's envs produced."""

from collections import Counter
from typing import NamedTuple

from harness.history import events as ev
from harness.history.model import History, Life
from harness.measures import NoSubject, Unmeasurable
from harness.measures.endings import finished


class StepAccount(NamedTuple):
    life: Life
    produced: int
    delivered: int
    dropped: int


def step_accounts(history: History) -> list[StepAccount]:
    """Of the lives that left a final count."""
    if not history.of(ev.Closed):
        raise NoSubject("the target never closed, so its account is open")
    dropped: Counter[Life | None] = Counter()
    for event in history.of(ev.Dropped):
        dropped[history.life_of(event)] += event.steps
    accounts = []
    for life in history.lives.values():
        produced = _produced(life)
        # A killed driver takes its queues with it, uncounted.
        if produced is not None and life.driver == len(history.of(ev.Started)):
            delivered = sum(event.steps for event in history.deliveries.get(life, []))
            accounts.append(StepAccount(life, produced, delivered, dropped[life]))
    return accounts


def _produced(life: Life) -> int | None:
    """Known only if the env had the last word: nothing is journalled for each step."""
    last = life.events[-1] if life.events else None
    if isinstance(last, ev.EnvClosed) or (isinstance(last, ev.Fault) and (last.nature.ends_life or last.at == "close")):
        return last.produced
    return None


def segment_count(history: History) -> int:
    count = sum(len(each.segments) for life in history.lives.values() for each in history.deliveries.get(life, []))
    if not count:
        raise (Unmeasurable if finished(history) else NoSubject)("no steps were delivered")
    return count
