from bisect import bisect_left
from itertools import groupby, pairwise
from math import isclose

from harness.checks.preempt import adaptive_rates
from harness.checks.preempt.adaptive_rates import is_near
from harness.checks.preempt.endings import nothing_to_judge
from harness.checks.preempt.optimizers import Pair, pairs
from harness.checks.preempt.restarts import Flaw, Restart, restarts_of
from harness.history.model import History
from harness.history.preempt_events import Weighed
from harness.history.verdict import Finding, not_applicable, passed

# A level is a rate that holds for one or more updates. A sound resume may repeat or skip a few.
_LEVELS_BACK, _LEVELS_AHEAD = 1.5, 3
_LEVELS_JUDGED = 4


def schedule_kept(history: History) -> Finding:
    """The learning rate goes on from the update that the weights come from."""
    restarts = restarts_of(history)
    if finding := restarts.first_flaw(schedule_flaw):
        return finding
    resumed = [restart for restart in restarts.between_saves if restart.resumed]
    if not resumed:
        return nothing_to_judge(history)
    with_rates = [pair for pair in pairs(resumed[0]) if pair.before[-1].rates and pair.after[0].rates]
    if not with_rates:
        return not_applicable("no optimizer with a learning rate lasts from one update to the next")
    pair = max(with_rates, key=lambda pair: len(_levels(pair.before, 0)))
    first, last, now = (step.rates[0] for step in (pair.before[0], pair.before[-1], pair.after[0]))
    if first == last == now:
        return passed(f"the learning rate is {now:.4g}, as it had been all along")
    return passed(f"the learning rate had gone from {first:.4g} to {last:.4g}, and went on at {now:.4g}")


def schedule_flaw(restart: Restart) -> Flaw | None:
    for pair in pairs(restart):
        if pair.may_be_fresh and not pair.would_follow:  # nothing shows what its successor would have had
            continue
        groups = min(len(step.rates) for step in (*pair.before, *pair.would_follow, *pair.after))
        problems = [_jump(pair, group) or _stretch(pair, group) or _standstill(pair, group) for group in range(groups)]
        if problem := next(filter(None, problems), None) or (_position_lost(pair) if groups else None):
            advice = "so:     restore the scheduler, or the step count and the total that the rate is computed from"
            return Flaw(f"{restart}, the learning rate of {pair.name} {problem}", (advice,))
    return None


def _levels(steps: list[Weighed], group: int) -> list[float]:
    return [rate for rate, _ in groupby(step.rates[group] for step in steps)]


def _jump(pair: Pair, group: int) -> str | None:
    old, new = _levels([*pair.before, *pair.would_follow], group), _levels(pair.after, group)
    here = len(_levels(pair.before, group)) - 1
    goes_on = any(is_near(new[0], rate) for rate in old[here : here + 2])
    went = f"was {old[here]:.4g} at the save, and is {new[0]:.4g} now"
    if len(old) == 1:  # its first change may have been due, or it may adapt and have had no cause to
        return None if goes_on or not pair.would_follow or len(new) > 1 else went
    one_way = _one_way_stretch(old, here)
    if one_way is None or adaptive_rates.may_adapt(old, new):
        return _jump_of_a_wandering_rate(old, here, new)
    if here and not goes_on and is_near(new[0], old[0]) and is_near(one_way[0], old[0]):
        return f"starts over: it {went}, as at the first update"
    rates = [old[here], *new[:_LEVELS_JUDGED]]
    places = [_place(one_way, rate) for rate in rates]
    ahead = places[1] - places[0] - 1
    if len(one_way) >= _LEVELS_JUDGED and ahead > _LEVELS_AHEAD + _levels_in_a_refill(pair, here):
        return f"skips ahead: it {went}"
    # The optimizer's state holds the last rate, so a scheduler that was not restored shows only in the next.
    for index, (earlier, later) in enumerate(pairwise(rates)):
        if adaptive_rates.may_be_its_own_turn(one_way, earlier, later):
            break
        may_turn = index == 0 and not old[here + 1 :]  # the old life showed nothing more
        if places[index + 1] < places[index] - _LEVELS_BACK - may_turn:
            return f"goes back: it {_then_went(new, earlier, later) if index else went}"
    return None


def _then_went(new: list[float], earlier: float, later: float) -> str:
    return f"resumed at {new[0]:.4g}, and then went from {earlier:.4g} to {later:.4g}"


def _jump_of_a_wandering_rate(old: list[float], here: int, new: list[float]) -> str | None:
    """It adapts, goes in cycles, or is near the end of a warm-up."""
    went = f"was {old[here]:.4g} at the save, and is {new[0]:.4g} now"
    goes_on = any(is_near(new[0], rate) for rate in old[here : here + 2])
    if not goes_on and adaptive_rates.loses_its_place(old, old[here], new[0]):
        return f"jumps: it {went}"
    is_another_phase = not adaptive_rates.moves_by_factors(old) and any(is_near(new[0], rate) for rate in old)
    if is_another_phase and not _is_in_its_band(old, here, new[0]):
        return f"jumps: it {went}"
    if goes_on and new[1:] and adaptive_rates.loses_its_place(old, new[0], new[1]):
        return f"jumps: it {_then_went(new, new[0], new[1])}"
    return None


def _one_way_stretch(levels: list[float], here: int) -> list[float] | None:
    """All of them, or those on our side of a distant peak, such as a warm-up's. None if the rate goes up and down."""
    turns = adaptive_rates.turns(levels)
    if not turns:
        return levels
    if len(turns) > 1 or here - _LEVELS_JUDGED <= turns[0] <= here + _LEVELS_JUDGED + 1:
        return None
    return levels[turns[0] :] if turns[0] < here else levels[: turns[0] + 1]


def _is_in_its_band(old: list[float], here: int, rate: float) -> bool:
    """For a rate that turns."""
    near = old[max(here - 1, 0) : here + 2]
    stride = max(abs(later - earlier) for earlier, later in pairwise(old[max(here - 3, 0) : here + 4]))
    return min(near) - 2 * stride <= rate <= max(near) + 2 * stride


def _place(levels: list[float], rate: float) -> float:
    """Its index among levels that move one way. Past either end, they are taken to go on in a straight line."""
    sign = 1 if levels[-1] > levels[0] else -1
    index = bisect_left(levels, sign * rate, key=lambda level: sign * level)
    index = min(max(index, 1), len(levels) - 1)
    return index - 1 + (rate - levels[index - 1]) / (levels[index] - levels[index - 1])


def _levels_in_a_refill(pair: Pair, here: int) -> float:
    """A rate that follows the env's steps, or the clock, moves on while a new life fills its buffer."""
    steps_a_level = (pair.before[-1].steps - pair.before[0].steps) / max(here, 1)
    return here / 2 + (2 * pair.after[0].steps / steps_a_level if steps_a_level else 0)


def _stretch(pair: Pair, group: int) -> str | None:
    """A straight decay that is computed from a new total goes on from about the right rate, and ends elsewhere."""
    old, new = _levels(pair.before, group)[-4:], _levels(pair.after, group)[:3]
    old_fall, new_fall = _even_fall(old), _even_fall(new)
    if not old_fall or not new_fall or isclose(old_fall, new_fall, rel_tol=1e-3):
        return None
    was_left, is_left = old[-1] / old_fall, new[0] / new_fall
    if -_LEVELS_AHEAD - 1 <= is_left - was_left <= _LEVELS_BACK:
        return None
    return f"falls at another pace: zero was {was_left:,.0f} changes away at the save, and is {is_left:,.0f} now"


def _even_fall(levels: list[float]) -> float | None:
    falls = [earlier - later for earlier, later in pairwise(levels)]
    is_even = len(falls) > 1 and all(isclose(fall, falls[0], rel_tol=1e-6) for fall in falls)
    return falls[0] if is_even and falls[0] > 0 else None


def _standstill(pair: Pair, group: int) -> str | None:
    rates = [step.rates[group] for step in (*pair.before, *pair.would_follow)]
    lengths = [len(list(run)) for _, run in groupby(rates)]
    if adaptive_rates.may_rest([rate for rate, _ in groupby(rates)], lengths):
        return None
    went_on = len(_levels(pair.would_follow[: len(pair.after)], group)) > _LEVELS_AHEAD
    if went_on and len(_levels(pair.after, group)) == 1 and len(pair.after) > 3 * max(lengths):
        return f"stays at {pair.after[0].rates[group]:.4g} for {len(pair.after):,} updates, where it used to move"
    return None


def _position_lost(pair: Pair) -> str | None:
    """A scheduler that works from the last rate starts at the right one, and bends or drops at the wrong time."""
    old, new = pair.before[-1], pair.after[0]
    if old.position is None or new.position is None or pair.may_be_fresh:
        return None
    behind = old.position + 1 - new.position
    if behind <= 2 or (old.period and behind % old.period <= 1):
        return None
    due, got = _levels(pair.would_follow, 0), _levels(pair.after, 0)
    if min(len(due), len(got)) > 2 and all(map(is_near, due, got)):  # it was built anew for what is left
        return None
    return f"has lost its place: the scheduler was at step {old.position:,}, and is at step {new.position:,} now"
