"""Find the update of an earlier life that a new life's weights come from."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from harness.history import preempt_digests as digests
from harness.history.preempt_events import Adjusted, OptimizerMet, ReadWhole, Tensor, Weighed
from harness.measures.preempt.lives import ScriptLife
from harness.measures.preempt.saves import Save

#: For each digest, the tensors that had it, each with the precision that it has to be rounded to for that.
_Holders = dict[str, dict[str, str]]


class Past(NamedTuple):
    """An earlier life, as far as it had come when the files were left."""

    life: ScriptLife
    until: float
    base: int  # the updates that it had inherited

    @property
    def saves(self) -> list[Save]:
        """Those of weights that had begun."""
        return [save for save in self.life.saves.of_weights if save.began <= self.until]


class Origin(NamedTuple):
    past: Past
    n: int  # as that life counted
    same_since: int  # the weights may have stood still for some updates
    learnt: int  # how many tensors come from there, and from no fresh start
    strays: list[str]  # the tensors that do not
    rounded_to: str = ""

    @property
    def update(self) -> int:
        return self.past.base + self.n

    @property
    def seconds_lost(self) -> float:
        """Of training, from this update to the fault."""
        since = [update.t for update in self.past.life.updates[self.n - 1 :] if update.t <= self.past.until]
        return since[-1] - since[0]

    @property
    def score(self) -> tuple[int, int]:
        return self.learnt, -len(self.strays)


def find_origin(life: ScriptLife, pasts: list[Past]) -> Origin:
    """The update that explains the most tensors. `pasts` begins with a fresh start."""
    first = pasts[0].life
    tensors = _comparable(life, first)
    own = {tensor.name: set(map(digests.exact, tensor.digests)) for tensor in tensors}
    wanted = set().union(*own.values())
    fresh = {form for tensor in first.tensors.values() for digest in tensor.digests for form in digests.forms(digest)}
    best = [Origin(pasts[0], 0, 0, 0, list(own))]
    for past in pasts:
        followers = past.life.moved.keys() - past.life.trained
        for n, holders in _moments(past, wanted):
            if not holders or (n == 0 and past is not pasts[0]):
                continue
            matches = {tensor.name: _matches(tensor, own[tensor.name], holders, followers) for tensor in tensors}
            origin = Origin(
                past,
                n,
                same_since=best[-1].same_since if best[-1].past is past and best[-1].n == n - 1 else n,
                learnt=sum(bool(matched - fresh) for matched in matches.values()),
                strays=[name for name in own if not matches[name]] + _doubles(tensors, holders, followers, fresh),
                rounded_to=_precision(matches, holders),
            )
            if origin.score > best[-1].score:
                best = [origin._replace(same_since=n)]
            elif origin.score == best[-1].score:
                best.append(origin)
    return _likeliest(best, tensors, life)


def _comparable(life: ScriptLife, first: ScriptLife) -> list[Tensor]:
    """Without the untrained tensors that the first life had nothing like, or that copy what this life has learnt."""
    shapes = {digests.shape(digest) for event in first.of(Adjusted) for digest in event.changed.values()}
    untrained = [tensor for tensor in life.tensors.values() if not tensor.trained]
    left_out = {tensor.name for tensor in untrained if digests.shape(tensor.digests[0]) not in shapes}
    for met in life.meetings[1:]:
        if later := [tensor for tensor in met.tensors if not life.tensors[tensor.name].trained]:
            learnt = {digest for update in life.updates if update.t < met.t for digest in update.changed.values()}
            left_out.update(tensor.name for tensor in later if tensor.digests[0] in learnt)
    return [tensor for tensor in life.tensors.values() if tensor.name not in left_out]


def _moments(past: Past, wanted: set[str]) -> Iterator[tuple[int, _Holders]]:
    """For each update, who had the wanted digests between it and the next."""
    events: list[Weighed | Adjusted] = [*past.life.of(Weighed), *past.life.of(Adjusted)]
    own = [event for event in events if event.pid == past.life.saves.learner and event.t <= past.until]
    now: dict[str, dict[str, str]] = {}
    for n, changes in groupby(sorted(own, key=lambda event: (event.n, event.t)), key=lambda event: event.n):
        holders: _Holders = defaultdict(dict)
        for event in changes:
            for name in event.gone if isinstance(event, Adjusted) else ():
                now.pop(name, None)
            for name, digest in event.changed.items():
                now[name] = {form: precision for form, precision in digests.forms(digest).items() if form in wanted}
            for name, forms in now.items():
                for form, precision in forms.items():
                    holders[form][name] = precision
        yield n, dict(holders)


def _matches(tensor: Tensor, own: set[str], holders: _Holders, followers: set[str]) -> set[str]:
    """A target network keeps an update's weights for long after it. A trained tensor cannot go on from those."""
    held = own & holders.keys()
    return {digest for digest in held if not holders[digest].keys() <= followers} if tensor.trained else held


def _doubles(tensors: list[Tensor], holders: _Holders, followers: set[str], fresh: set[str]) -> list[str]:
    """Two trained tensors cannot both come from one, as when a critic is loaded with its twin's weights."""
    heirs = defaultdict(list)
    for tensor in tensors:
        digest = digests.exact(tensor.digests[0])
        if tensor.trained and digest in holders and digest not in fresh:
            heirs[digest].append(tensor.name)
    doubles = []
    for digest, names in heirs.items():
        sources = holders[digest].keys() - followers
        namesakes_first = [name for name in names if name in sources] + [name for name in names if name not in sources]
        doubles += namesakes_first[len(sources) :] if sources else []
    return doubles


def _precision(matches: dict[str, set[str]], holders: _Holders) -> str:
    """The commonest, since a very small tensor may round alike in two."""
    ways = [{way for digest in matched for way in holders[digest].values()} for matched in matches.values()]
    needed = Counter(way for of_tensor in ways if "" not in of_tensor for way in of_tensor)
    return max(sorted(needed), key=needed.__getitem__, default="")


def _likeliest(equals: list[Origin], tensors: list[Tensor], life: ScriptLife) -> Origin:
    """Rounded weights and samples may stand still for long. Then an optimizer's state tells, or a save, or the time."""
    pasts = {origin.past for origin in equals}
    read = {(past, event.n) for past in pasts for event in past.life.of(ReadWhole) if event.t <= past.until}
    saved = {(past, save.update) for past in pasts for save in past.saves}
    candidates = [_with_whole_tensors(origin, tensors) for origin in equals if (origin.past, origin.n) in read]
    states = [met.state for met in life.of(OptimizerMet) if met.state and not met.late]

    def likelihood(origin: Origin) -> tuple[tuple[int, int], bool, bool]:
        state = origin.past.life.updates[origin.n - 1].state if origin.n else {}
        has_its_state = any(digests.state_comes_from(new, state) for new in states)
        return origin.score, has_its_state, (origin.past, origin.n) in saved

    return max(reversed(candidates or equals), key=likelihood)


def _with_whole_tensors(origin: Origin, tensors: list[Tensor]) -> Origin:
    """Two large tensors may agree in their samples and differ elsewhere, as a table does in which few rows train."""
    read = [pair for event in origin.past.life.of(ReadWhole) if event.n == origin.n for pair in event.digests]
    strays = list(origin.strays)
    for tensor in tensors:
        olds = [whole for sample, whole in read if any(digests.comes_from(new, sample) for new in tensor.digests)]
        is_whole = any(digests.comes_from(new, old) for new in tensor.wholes for old in olds)
        if tensor.wholes and olds and not is_whole and tensor.name not in strays:
            strays.append(tensor.name)
    return origin._replace(strays=strays)
