"""A job on several ranks. The other measures follow one rank, the first unless `for_each_rank` says another."""

import copy
import functools
from collections.abc import Callable
from typing import Literal, NamedTuple

from harness.history.model import History
from harness.history.preempt_events import Interrupted, Weighed
from harness.measures import NoSubject, Unmeasurable, measure, tolerances
from harness.measures.preempt.lives import FOLLOWED_RANK, ScriptLife, lives_of
from harness.measures.preempt.losses import Loss
from harness.measures.preempt.restarts import Restart, restarts_of


@measure
def other_ranks(history: History) -> list[History]:
    """The same history for each other rank that trains in step with the first, to be measured from its side."""
    if FOLLOWED_RANK in history.measured or not lives_of(history):
        return []
    views = []
    for rank in lives_of(history)[0].ranks_in_step[1:]:
        views.append(copy.copy(history))
        views[-1].measured = {FOLLOWED_RANK: rank}
    return views


def counterparts(history: History, view: History) -> dict[Restart, Restart]:
    """For each restart of another rank that can be judged, the same one as the first rank saw it."""
    pairs = zip(restarts_of(view), restarts_of(history), strict=True)
    return {own: first for own, first in pairs if own.origin and first.resumed and _has_told_all(own, first)}


def _has_told_all(own: Restart, first: Restart) -> bool:
    """A fault is timed by one rank, and may come before another has journalled the update that was saved."""
    assert first.resumed
    past = own.pasts[first.pasts.index(first.resumed.past)]
    return any(update.n == first.resumed.n and update.t <= past.until for update in past.life.updates)


def for_each_rank(losses_of: Callable[[History], list[Loss]]) -> Callable[[History], list[Loss]]:
    """A measure that gives the first rank's losses, and then the others'."""

    @measure
    @functools.wraps(losses_of)
    def of_all_ranks(history: History) -> list[Loss]:
        losses = losses_of(history)
        for view in other_ranks(history):
            judged = counterparts(history, view)
            losses += [loss for loss in losses_of(view) if loss.restart in judged]
        return losses

    return of_all_ranks


def ranks_apart(history: History) -> list[Loss]:
    """Each rank may have a whole save, and yet not the same one."""
    losses = []
    for view in other_ranks(history):
        for own, first in counterparts(history, view).items():
            assert first.resumed
            stood_still_since = own.inherited - (own.resumed.n - own.resumed.same_since) if own.resumed else 0
            first_stood_still_since = first.inherited - (first.resumed.n - first.resumed.same_since)
            if max(stood_still_since, first_stood_still_since) > min(own.inherited, first.inherited):
                start = f"went on from update {own.inherited:,}" if own.resumed else "started from scratch"
                what = f"it {start}, while rank 0 went on from update {first.inherited:,}"
                losses.append(Loss(own, what, advice="load the same save on every rank"))
    return losses


class LostRank(NamedTuple):
    life: ScriptLife
    cut: Interrupted
    outcome: Literal["ended", "went on", "hung"]
    seconds: float


def lost_ranks(history: History) -> list[LostRank]:
    lost = []
    for life in lives_of(history):
        for cut in life.of(Interrupted):
            if cut.victim is not None and life.end:
                has_ended = life.end.how == "exited"
                outcome: Literal["ended", "went on", "hung"]
                outcome = "ended" if has_ended else "went on" if has_gone_on(life, cut) else "hung"
                lost.append(LostRank(life, cut, outcome, life.end.t - cut.t))
    if not lost:
        raise NoSubject("no rank was lost: the job trains on one, or no such fault was tried")
    for each in lost:
        if each.outcome == "hung" and each.life.end and each.life.end.how == "out_of_time":
            waited = f"{each.seconds:.0f} s after {each.cut}"
            raise Unmeasurable(f"the life ran out of time {waited}; raise --seconds (budget.seconds)")
    return lost


def has_gone_on(life: ScriptLife, cut: Interrupted) -> bool:
    """Its launcher has started the ranks anew, or the others train without the lost one."""
    updates = life.of(Weighed)
    old_pids = {update.pid for update in updates if update.t < cut.t}
    since = [update for update in updates if update.t > cut.t]
    further = cut.update + tolerances.UPDATES_AFTER_A_LOST_RANK
    return any(update.pid not in old_pids or update.n >= further for update in since)
