"""Find the update of an earlier life that a new life's weights come from."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from harness.history.preempt_events import Adjusted, OptimizerMet, Weighed
from harness.history.preempt_lives import ScriptLife


class Past(NamedTuple):
    """An earlier life, as far as it had come when the files were left."""

    life: ScriptLife
    until: float
    base: int  # the updates that it had inherited


class Origin(NamedTuple):
    past: Past
    n: int  # as that life counted
    same_since: int  # the weights may have stood still for some updates
    learnt: int  # how many tensors come from there, and from no fresh start
    strays: list[str]  # the tensors that do not

    @property
    def update(self) -> int:
        return self.past.base + self.n


def first_weights(life: ScriptLife) -> dict[str, set[str]]:
    """By tensor: the digests that it had before it was first trained."""
    found = defaultdict(set)
    for met in life.of(OptimizerMet):
        for tensor in met.tensors if met.pid == life.saves.learner else ():
            found[tensor.name].update(tensor.digests)
    return found


def find_origin(life: ScriptLife, pasts: list[Past]) -> Origin:
    """The update that explains the most tensors; of several, the latest. `pasts` begins with a fresh start."""
    weights = _comparable(life, pasts[0].life)
    wanted = set().union(*weights.values())
    fresh = set().union(*first_weights(pasts[0].life).values())
    best = Origin(pasts[0], 0, 0, 0, list(weights))
    for past in pasts:
        for n, digests in _moments(past, wanted):
            if not digests or (n == 0 and past is not pasts[0]):
                continue
            strays = [name for name, own in weights.items() if own.isdisjoint(digests)]
            new = digests - fresh
            learnt = sum(not own.isdisjoint(new) for own in weights.values())
            score, to_beat = (learnt, -len(strays)), (best.learnt, -len(best.strays))
            if score >= to_beat:
                goes_on = score == to_beat and best.past is past and best.n == n - 1
                best = Origin(past, n, best.same_since if goes_on else n, learnt, strays)
    return best


def _comparable(life: ScriptLife, first: ScriptLife) -> dict[str, set[str]]:
    """Without the tensors that nobody trains and that the first life had nothing like."""
    trained = {tensor.name for met in life.of(OptimizerMet) for tensor in met.tensors if tensor.trained}
    shapes = {_shape(digest) for event in first.of(Adjusted) for digest in event.changed.values()}
    weights = first_weights(life)
    return {name: own for name, own in weights.items() if name in trained or _shape(min(own)) in shapes}


def _shape(digest: str) -> str:
    return digest.partition(":")[0]


def _moments(past: Past, wanted: set[str]) -> Iterator[tuple[int, set[str]]]:
    """For each update, the wanted digests that any tensor had between it and the next."""
    events: list[Weighed | Adjusted] = [*past.life.of(Weighed), *past.life.of(Adjusted)]
    own = [event for event in events if event.pid == past.life.saves.learner and event.t <= past.until]
    now: dict[str, str] = {}
    for n, changes in groupby(sorted(own, key=lambda event: (event.n, event.t)), key=lambda event: event.n):
        digests: set[str] = set()
        for event in changes:
            now.update(event.changed)
            digests.update(wanted.intersection(now.values()))
        yield n, digests
