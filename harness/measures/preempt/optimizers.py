"""Pair each optimizer of a new life with its forerunner.

A script may make an optimizer anew as it goes. All that take each other's place hold one *post*.
"""

from collections.abc import Iterator
from typing import NamedTuple

from harness.history.model import History, grouped
from harness.history.preempt_events import OptimizerMet, Weighed
from harness.measures import measure
from harness.measures.preempt.lives import ScriptLife, lives_of
from harness.measures.preempt.restarts import Restart, restarts_of


class Pair(NamedTuple):
    restart: Restart
    name: str
    met: OptimizerMet
    before: list[Weighed]  # the forerunner's steps up to the update that was resumed
    would_follow: list[Weighed]  # and those that it went on to take
    after: list[Weighed]  # the new one's steps
    may_be_fresh: bool  # the script was about to make it anew, or may have been


class _Post(NamedTuple):
    first_holder: OptimizerMet
    steps: list[Weighed]


#: By what is the same in every life: the optimizers' kind, and their order among that kind.
_Posts = dict[tuple[str, int], _Post]


@measure
def pairs_of(history: History) -> list[Pair]:
    """For all restarts that resumed."""
    posts = {life: _posts_of(life) for life in lives_of(history)}
    return [pair for restart in restarts_of(history) for pair in _pairs(restart, posts)]


def _pairs(restart: Restart, all_posts: dict[ScriptLife, _Posts]) -> Iterator[Pair]:
    origin = restart.resumed
    if origin is None:
        return
    posts, old_posts = all_posts[restart.life], all_posts[origin.past.life]
    earlier_holders = [met for past in restart.pasts for met in past.life.of(OptimizerMet)]
    ever_made_late = {met.kind for met in earlier_holders if met.late}
    for key, post in posts.items():
        old_steps, met = old_posts[key].steps if key in old_posts else [], post.first_holder
        before = [update for update in old_steps if update.n <= origin.n]
        would_follow = old_steps[len(before) :]
        if before and post.steps:
            was_replaced = bool(would_follow) and would_follow[0].optimizer != before[-1].optimizer
            may_be_fresh = was_replaced if would_follow else met.kind in ever_made_late
            yield Pair(restart, _name(met, len(posts)), met, before, would_follow, post.steps, may_be_fresh)


def _posts_of(life: ScriptLife) -> _Posts:
    steps = grouped(life.updates, lambda update: update.optimizer)
    posts: _Posts = {}
    for met in life.of(OptimizerMet):
        if met.pid != life.saves.learner or met.optimizer not in steps:
            continue
        alike = [post for (kind, _), post in posts.items() if kind == met.kind]
        vacant = [post for post in alike if met.late and post.steps[-1].n < steps[met.optimizer][0].n]
        if vacant:
            post = min(vacant, key=lambda post: post.steps[-1].n)
        else:
            post = posts[met.kind, len(alike)] = _Post(met, [])
        post.steps.extend(steps[met.optimizer])
    return posts


def _name(met: OptimizerMet, count: int) -> str:
    kind, trained = met.kind.partition(":")[0], [tensor.name for tensor in met.tensors if tensor.trained]
    return f"the {kind} of {trained[0]}" if count > 1 and trained else kind
