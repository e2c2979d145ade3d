"""Pair each optimizer of a new life with its forerunner."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.checks.preempt.restarts import Restart
from harness.history.preempt_events import OptimizerMet, Weighed


class Pair(NamedTuple):
    name: str
    met: OptimizerMet
    before: list[Weighed]  # the forerunner's steps up to the update that was resumed
    would_follow: list[Weighed]  # and those that it went on to take
    after: list[Weighed]  # the new one's steps


def pairs(restart: Restart) -> Iterator[Pair]:
    origin = restart.resumed
    if origin is None:
        return
    old_life = origin.past.life
    # A script that makes its optimizer anew as it goes keeps no state by design.
    remade = {met.kind for met in old_life.of(OptimizerMet) if met.late}
    for key, met in restart.life.optimizers.items():
        old = old_life.optimizers.get(key)
        if old is None or met.kind in remade:
            continue
        steps = [update for update in old_life.updates if update.optimizer == old.optimizer]
        before = [update for update in steps if update.n <= origin.n]
        after = [update for update in restart.life.updates if update.optimizer == met.optimizer]
        if before and after:
            yield Pair(_name(met, len(restart.life.optimizers)), met, before, steps[len(before) :], after)


def _name(met: OptimizerMet, count: int) -> str:
    kind, trained = met.kind.partition(":")[0], [tensor.name for tensor in met.tensors if tensor.trained]
    return f"the {kind} of {trained[0]}" if count > 1 and trained else kind
