"""Learning rates that do not go on from the update that the weights come from.

A level is a rate that holds for one or more updates. `old` are the earlier life's levels, of which the save was made
at index `here`, and `new` are the restart's.
"""

from bisect import bisect_left
from itertools import groupby, pairwise
from math import isclose
from typing import NamedTuple

from harness.history.model import History
from harness.history.preempt_events import Weighed
from harness.measures import NoSubject, tolerances
from harness.measures.preempt import adaptive_rates
from harness.measures.preempt.adaptive_rates import is_near
from harness.measures.preempt.losses import Loss, first_between_saves
from harness.measures.preempt.optimizers import Pair, pairs_of
from harness.measures.preempt.ranks import for_each_rank
from harness.measures.preempt.restarts import clean_resumes

_ADVICE = "restore the scheduler, or the step count and the total that the rate is computed from"


class RateCourse(NamedTuple):
    first: float
    saved: float
    resumed: float


@for_each_rank
def rate_losses(history: History) -> list[Loss]:
    return [
        Loss(pair.restart, f"the learning rate of {pair.name} {change}", advice=_ADVICE)
        for pair in pairs_of(history)
        if (change := _change(pair))
    ]


def rate_course(history: History) -> RateCourse:
    """Of the rate that had moved most often."""
    loss = first_between_saves(rate_losses(history))
    restart = loss.restart if loss else clean_resumes(history)[0]
    pairs = [pair for pair in pairs_of(history) if pair.restart.life.number == restart.life.number]
    with_rates = [pair for pair in pairs if pair.before[-1].rates and pair.after[0].rates]
    if not with_rates:
        raise NoSubject("no optimizer with a learning rate lasts from one update to the next")
    pair = max(with_rates, key=lambda pair: len(_levels(pair.before, 0)))
    return RateCourse(pair.before[0].rates[0], pair.before[-1].rates[0], pair.after[0].rates[0])


def _change(pair: Pair) -> str | None:
    """What is wrong, in words that go on from "the learning rate"."""
    groups = min(len(step.rates) for step in (*pair.before, *pair.would_follow, *pair.after))
    if not groups or (pair.may_be_fresh and not pair.would_follow):  # nothing shows what its successor would have had
        return None
    for group in range(groups):
        if change := _jump(pair, group) or _other_pace(pair, group) or _standstill(pair, group):
            return change
    return _place_lost(pair)


def _levels(steps: list[Weighed], group: int) -> list[float]:
    return [rate for rate, _ in groupby(step.rates[group] for step in steps)]


def _goes_on(old: list[float], here: int, rate: float) -> bool:
    return any(is_near(rate, level) for level in old[here : here + 2])


def _move(earlier: float, later: float, resumed_at: float | None = None) -> str:
    """`resumed_at` is for a move that came after the restart's first level."""
    if resumed_at is None:
        return f"was {earlier:.4g} at the save, and is {later:.4g} now"
    return f"resumed at {resumed_at:.4g}, and then went from {earlier:.4g} to {later:.4g}"


def _jump(pair: Pair, group: int) -> str | None:
    old, new = _levels([*pair.before, *pair.would_follow], group), _levels(pair.after, group)
    here = len(_levels(pair.before, group)) - 1
    goes_on = _goes_on(old, here, new[0])
    if len(old) == 1:  # its first change may have been due, or it may adapt and have had no cause to
        return None if goes_on or not pair.would_follow or len(new) > 1 else _move(old[here], new[0])
    one_way = _one_way_stretch(old, here)
    if one_way is None or adaptive_rates.may_adapt(old, new):
        return _jump_of_a_wandering_rate(old, here, new)
    if here and not goes_on and is_near(new[0], old[0]) and is_near(one_way[0], old[0]):
        return f"starts over: it {_move(old[here], new[0])}, as at the first update"
    rates = [old[here], *new[: tolerances.LEVELS_JUDGED]]
    places = [_place(one_way, rate) for rate in rates]
    skipped = places[1] - places[0] - 1 - _levels_in_a_start(pair, here)
    if len(one_way) >= tolerances.LEVELS_JUDGED and skipped > tolerances.LEVELS_SKIPPED:
        return f"skips ahead: it {_move(old[here], new[0])}"
    # The optimizer's state holds the last rate, so a scheduler that was not restored shows only in the next.
    for index, (earlier, later) in enumerate(pairwise(rates)):
        if adaptive_rates.may_be_its_own_turn(one_way, earlier, later):
            break
        may_turn = index == 0 and not old[here + 1 :]  # the old life showed nothing more
        if places[index + 1] < places[index] - tolerances.LEVELS_REPEATED - may_turn:
            return f"goes back: it {_move(earlier, later, resumed_at=new[0] if index else None)}"
    return None


def _jump_of_a_wandering_rate(old: list[float], here: int, new: list[float]) -> str | None:
    """It adapts, goes in cycles, or is near the end of a warm-up."""
    goes_on = _goes_on(old, here, new[0])
    if not goes_on and adaptive_rates.loses_its_place(old, old[here], new[0]):
        return f"jumps: it {_move(old[here], new[0])}"
    is_another_phase = not adaptive_rates.moves_by_factors(old) and any(is_near(new[0], rate) for rate in old)
    if is_another_phase and not _is_in_its_band(old, here, new[0]):
        return f"jumps: it {_move(old[here], new[0])}"
    if goes_on and new[1:] and adaptive_rates.loses_its_place(old, new[0], new[1]):
        return f"jumps: it {_move(new[0], new[1], resumed_at=new[0])}"
    return None


def _one_way_stretch(levels: list[float], here: int) -> list[float] | None:
    """All of them, or those on our side of a distant peak, such as a warm-up's. None if the rate goes up and down."""
    turns = adaptive_rates.turns(levels)
    if not turns:
        return levels
    if len(turns) > 1 or -tolerances.LEVELS_JUDGED <= turns[0] - here <= tolerances.LEVELS_JUDGED + 1:
        return None
    return levels[turns[0] :] if turns[0] < here else levels[: turns[0] + 1]


def _is_in_its_band(old: list[float], here: int, rate: float) -> bool:
    """For a rate that turns."""
    near = old[max(here - 1, 0) : here + 2]
    around = old[max(here - tolerances.LEVELS_JUDGED + 1, 0) : here + tolerances.LEVELS_JUDGED]
    room = tolerances.RATE_MOVE_FACTOR * max(abs(later - earlier) for earlier, later in pairwise(around))
    return min(near) - room <= rate <= max(near) + room


def _place(levels: list[float], rate: float) -> float:
    """Its index among levels that move one way. Past either end, they are taken to go on in a straight line."""
    sign = 1 if levels[-1] > levels[0] else -1
    index = bisect_left(levels, sign * rate, key=lambda level: sign * level)
    index = min(max(index, 1), len(levels) - 1)
    return index - 1 + (rate - levels[index - 1]) / (levels[index] - levels[index - 1])


def _levels_in_a_start(pair: Pair, here: int) -> float:
    """A rate that follows the env's steps, or the clock, moves on while a new life fills its buffer."""
    steps_a_level = (pair.before[-1].steps - pair.before[0].steps) / max(here, 1)
    in_the_refill = pair.after[0].steps / steps_a_level if steps_a_level else 0
    return tolerances.LEVELS_SHARE_IN_A_START * here + tolerances.RATE_MOVE_FACTOR * in_the_refill


def _other_pace(pair: Pair, group: int) -> str | None:
    """A straight decay that is computed from a new total goes on from about the right rate, and ends elsewhere."""
    old = _levels(pair.before, group)[-tolerances.LEVELS_JUDGED :]
    new = _levels(pair.after, group)[: tolerances.LEVELS_JUDGED - 1]
    old_fall, new_fall = _even_fall(old), _even_fall(new)
    if not old_fall or not new_fall or isclose(old_fall, new_fall, rel_tol=tolerances.RATE_FALL_ROUNDING):
        return None
    was_left, is_left = old[-1] / old_fall, new[0] / new_fall
    if -tolerances.LEVELS_SKIPPED - 1 <= is_left - was_left <= tolerances.LEVELS_REPEATED:
        return None
    return f"falls at another pace: zero was {was_left:,.0f} changes away at the save, and is {is_left:,.0f} now"


def _even_fall(levels: list[float]) -> float | None:
    falls = [earlier - later for earlier, later in pairwise(levels)]
    is_even = len(falls) > 1 and all(is_near(fall, falls[0]) for fall in falls)
    return falls[0] if is_even and falls[0] > 0 else None


def _standstill(pair: Pair, group: int) -> str | None:
    rates = [step.rates[group] for step in (*pair.before, *pair.would_follow)]
    lengths = [len(list(run)) for _, run in groupby(rates)]
    if adaptive_rates.may_rest([rate for rate, _ in groupby(rates)], lengths):
        return None
    went_on = len(_levels(pair.would_follow[: len(pair.after)], group)) > tolerances.LEVELS_SKIPPED
    is_long = len(pair.after) > tolerances.RATE_STANDSTILL_FACTOR * max(lengths)
    if went_on and is_long and len(_levels(pair.after, group)) == 1:
        return f"stays at {pair.after[0].rates[group]:.4g} for {len(pair.after):,} updates, where it used to move"
    return None


def _place_lost(pair: Pair) -> str | None:
    """A scheduler that works from the last rate starts at the right one, and bends or drops at the wrong time."""
    old, new = pair.before[-1], pair.after[0]
    if old.position is None or new.position is None or pair.may_be_fresh:
        return None
    behind = old.position + 1 - new.position
    is_in_phase = old.period and behind % old.period <= tolerances.CYCLE_STEPS_REPEATED
    if is_in_phase or behind <= tolerances.SCHEDULER_STEPS_REPEATED:
        return None
    due, got = _levels(pair.would_follow, 0), _levels(pair.after, 0)
    if min(len(due), len(got)) > 2 and all(map(is_near, due, got)):  # it was built anew for what is left
        return None
    return f"has lost its place: the scheduler was at step {old.position:,}, and is at step {new.position:,} now"
