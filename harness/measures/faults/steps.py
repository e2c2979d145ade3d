"""What became of the steps that an adapter's envs produced."""

from bisect import bisect_right
from collections import Counter, defaultdict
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


class BrokenSegment(NamedTuple):
    """Steps that the learner took as one unbroken run, which they are not."""

    life: Life
    t: float
    sub_env: int
    agent: int
    positions: range
    reset_at: int | None  # the position of a reset among them; with none, they overlap an earlier segment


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


def broken_segment(history: History) -> BrokenSegment | None:
    """The first one."""
    for life, deliveries in history.deliveries.items():
        if life and (broken := _first_broken(life, deliveries)):
            return broken
    return None


def _first_broken(life: Life, deliveries: list[ev.Delivered]) -> BrokenSegment | None:
    resets_by_env: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for event in life.events:
        if isinstance(event, ev.Reset):
            resets_by_env[event.sub_env, event.agent].append(event.position)
    reached: dict[tuple[int, int], int] = {}
    for delivered in deliveries:
        for sub_env, agent, first, length in delivered.segments:
            resets, end = resets_by_env[sub_env, agent], first + length
            index = bisect_right(resets, first)
            reset_at = resets[index] if index < len(resets) and resets[index] < end else None
            if reset_at is not None or first < reached.get((sub_env, agent), 0):
                return BrokenSegment(life, delivered.t, sub_env, agent, range(first, end), reset_at)
            reached[sub_env, agent] = end
    return None
