"""Each trained weight in lockstep. A follower steps along the leader's gradient, and then takes the leader's weights.

A weight's stream has an entry for each of its steps, so neither the order of the optimizers matters, nor how the
weights are shared out among them. An *update* is a step of the weight that has taken the most.

A large model's matrices would not fit in a trace. Both sides step those along the main part of the leader's gradient.
"""

from __future__ import annotations

import math
import time
from abc import ABC, abstractmethod
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending, frames, records
from faulty_envs.probes.listeners.lockstep import trace
from faulty_envs.probes.listeners.lockstep.extent import Extent
from faulty_envs.probes.listeners.lockstep.networks import Networks
from faulty_envs.probes.listeners.lockstep.trace import pack, unpack
from faulty_envs.probes.taps import generators
from faulty_envs.probes.taps.learner import tensors, views, weights
from faulty_envs.probes.taps.learner.rounding import FINEST
from faulty_envs.probes.taps.learner.steps import Trained

_MOST_WHOLE = 2**19  # numbers in one step
#: For each number. It is as far as Adam goes at a high rate, and takes a policy past its clip in a few updates.
_LONG_STEP = 0.005
_MOST_HURRY = 1000


class Track:
    """One weight."""

    def __init__(self, tensor: Any, turn: int, name: str, made_at: str) -> None:
        self.tensor, self.turn, self.name, self.made_at = tensor, turn, name, made_at
        self.shape = [size for size in tensors.numbers(tensor).shape if size != 1]
        self.is_whole = True
        self.steps = 0
        self.has_learnt = False
        self.last: Any = 0.0  # the view of it at the last look
        self.entry: trace.Entry = {}  # of the step under way
        # A follower's:
        self.stream: trace.Stream | None = None
        self.leaders_last: Any = 0.0

    def view(self) -> Any:
        return views.of_weight(self.tensor, self.is_whole)

    def lengthen_the_step(self, before: Any) -> None:
        """Both sides hold the same numbers here, so they stay in lockstep."""
        step = self.last - before
        usual = trace.length(step) / step.size**0.5
        if 0 < usual < _LONG_STEP:
            views.set_weight(self.tensor, before + step * min(_LONG_STEP / usual, _MOST_HURRY))
            self.last = self.leaders_last = self.view()

    def set_gradient(self, factors: list[Any], trained: Trained) -> None:
        views.set_gradient(self.tensor, [factors[0] * trained.loss_scale, *factors[1:]])


class Side(ABC):
    def __init__(self, hurries: bool) -> None:
        self._hurries = hurries
        self._networks = Networks()
        self._tracks: dict[weights.Weight, Track] = {}
        self._stepping: list[Track] = []
        self._updates = 0

    def see_gradients(self, trained: list[Trained]) -> None:
        self.see_step()  # L-BFGS asks for another gradient within one step
        trained = [each for each in trained if views.count(each.tensor)]
        if new := [each for each in trained if weights.meet(each.tensor) not in self._tracks]:
            about = self._networks.describe([each.tensor for each in new])
            for each, (name, line) in zip(new, about):
                self._tracks[weights.meet(each.tensor)] = Track(each.tensor, len(self._tracks), name, line)
            self._meet([(self._tracks[weights.meet(each.tensor)], each) for each in new])
        pairs = [(self._tracks[weights.meet(each.tensor)], each) for each in trained]
        self._end_if_due([track for track, _ in pairs])
        if any(track.steps == self._updates for track, _ in pairs):
            self._updates += 1
            journal.write("update_began", n=self._updates, at=time.perf_counter(), chance=generators.digest_of_all())
        for track, _ in pairs:
            track.steps += 1
            self._stepping.append(track)
        self._begin_step(pairs)

    def see_step(self) -> None:
        stepping, self._stepping = self._stepping, []
        for track in stepping:
            before = track.last
            self._end_step(track)
            if self._hurries and track.is_whole and track.entry:
                track.lengthen_the_step(before)

    @abstractmethod
    def _meet(self, new: list[tuple[Track, Trained]]) -> None: ...

    @abstractmethod
    def _end_if_due(self, tracks: list[Track]) -> None: ...

    @abstractmethod
    def _begin_step(self, pairs: list[tuple[Track, Trained]]) -> None: ...

    @abstractmethod
    def _end_step(self, track: Track) -> None: ...


class Leader(Side):
    def __init__(self, extent: Extent, hurries: bool) -> None:
        super().__init__(hurries)
        self._extent = extent

    def _meet(self, new: list[tuple[Track, Trained]]) -> None:
        if not self._updates:
            self._extent.begin(self._networks)
        is_large = sum(views.count(track.tensor) for track, _ in new) > _MOST_WHOLE
        for track, _ in new:
            track.is_whole = not (is_large and views.is_matrix(track.tensor))

    def _end_if_due(self, tracks: list[Track]) -> None:
        """As the next update begins, since by then every optimizer has had its part in the last."""
        begins = any(track.steps == self._updates for track in tracks)
        if begins and not records.rank() and self._extent.is_over(self._updates):
            journal.write("leader_stopped", has_a_still_copy=self._extent.has_a_still_copy())
            ending.enough()

    def _begin_step(self, pairs: list[tuple[Track, Trained]]) -> None:
        at = time.perf_counter()
        gradients = [_view_of_gradient(trained, track.is_whole) for track, trained in pairs]
        scale = sum(trace.finite_length(gradient) ** 2 for gradient in gradients) ** 0.5
        for (track, trained), gradient in zip(pairs, gradients):
            entry = track.entry = {"at": at, "gradient": pack(gradient), "scale": scale, "settings": trained.settings}
            before = track.view()
            if track.steps == 1:
                about = {"name": track.name, "shape": track.shape, "is_whole": track.is_whole}
                entry.update(about, unit=views.precision(track.tensor), is_shard=views.is_shard(track.tensor))
            if track.steps == 1 or pack(before) != pack(track.last):
                entry["before"] = pack(before)
            track.last = before
            if not track.is_whole:
                column, row = views.factors_of_gradient(track.tensor)
                factors = [column, row / trained.loss_scale]
                entry["factors"] = [pack(factor) for factor in factors]
                track.set_gradient(factors, trained)

    def _end_step(self, track: Track) -> None:
        track.last = track.view()
        trace.write(trace.WEIGHTS, track.turn, track.entry.pop("at"), {**track.entry, "after": pack(track.last)})


class Follower(Side):
    def __init__(self, leaders: trace.Trace, hurries: bool) -> None:
        super().__init__(hurries)
        self._trace = leaders
        self._taken: set[int] = set()
        self._line = ""

    def _meet(self, new: list[tuple[Track, Trained]]) -> None:
        """Pair weights by their numbers and first gradients, which no new name or order changes."""
        process = records.process_number()
        streams = [stream for stream in self._trace.streams if stream.process == process]
        streams = streams or [stream for stream in self._trace.streams if not stream.process]  # a rank that it lacks
        free = [stream for stream in streams if stream.number not in self._taken]
        candidates = []
        for track, trained in new:
            alike = [stream for stream in free if stream.first["shape"] == track.shape]
            candidates += [(unlikeness, track, stream) for unlikeness, stream in _rate(track, trained, alike)]
        for _, track, stream in sorted(candidates, key=lambda candidate: candidate[0]):
            if track.stream is None and stream.number not in self._taken:
                track.stream, track.is_whole = stream, stream.first["is_whole"]
                self._taken.add(stream.number)
                journal.write("weight_matched", weight=stream.number, name=track.name, line=track.made_at)

    def _end_if_due(self, tracks: list[Track]) -> None:
        outrun = [track for track in tracks if track.stream is not None and track.steps == len(track.stream)]
        if records.rank():
            for track in outrun:  # the leader's other ranks were ended at some point of their own
                track.stream, track.entry, track.has_learnt = None, {}, True
        elif outrun or (tracks and not self._taken and self._updates):
            journal.write("follower_stopped", line=frames.users_line())
            ending.enough()

    def _begin_step(self, pairs: list[tuple[Track, Trained]]) -> None:
        self._line = frames.users_line()
        for track, trained in pairs:
            if track.stream is not None:
                track.entry = track.stream[track.steps - 1]
                self._follow_into_the_step(track, trained)
            elif not track.has_learnt and tensors.is_nonzero(track.tensor.grad):
                track.has_learnt = True
                about = {"name": track.name, "shape": track.shape, "is_shard": views.is_shard(track.tensor)}
                journal.write("weight_unmatched", **about, update=self._updates, line=track.made_at)

    def _follow_into_the_step(self, track: Track, trained: Trained) -> None:
        entry = track.entry
        before = unpack(entry["before"]) if "before" in entry else track.leaders_last
        self._follow_a_move(track, "weight" if track.steps > 1 else "initial weight", before)
        own, leaders = _view_of_gradient(trained, track.is_whole), unpack(entry["gradient"])
        is_the_same = pack(own) == entry["gradient"]
        if not is_the_same:
            self._journal_gap(track, "gradient", own, leaders, entry["scale"])
        if not (is_the_same and track.is_whole):
            track.set_gradient([unpack(factor) for factor in entry.get("factors", [entry["gradient"]])], trained)
        for key, old in entry["settings"].items():
            new = trained.settings.get(key, old)
            if abs(new - old) > FINEST * abs(old):  # either may have been kept in a tensor
                self._journal(track, "mismatch", "step", new=f"{key} {new:.9g}", old=f"{key} {old:.9g}")

    def _end_step(self, track: Track) -> None:
        if track.stream is not None:
            self._follow_a_move(track, "step", unpack(track.entry["after"]))

    def _follow_a_move(self, track: Track, what: str, leaders: Any) -> None:
        """Compare the ways since the last look, and not the places: a large weight is not held, and drifts."""
        own = track.view()
        if pack(own) != pack(leaders):
            own_move, leaders_move = own.astype(float) - track.last, leaders.astype(float) - track.leaders_last
            self._journal_gap(track, what, own_move, leaders_move, trace.finite_length(leaders))
            if track.is_whole:
                views.set_weight(track.tensor, leaders)
                own = track.view()
        track.last, track.leaders_last = own, leaders

    def _journal_gap(self, track: Track, what: str, own: Any, leaders: Any, scale: float) -> None:
        assert track.stream is not None
        gap = trace.distance(own, leaders)
        if gap is None:
            self._journal(track, "mismatch", what, new=_finiteness(own), old=_finiteness(leaders))
        elif gap:
            unit = max(views.precision(track.tensor), track.stream.first["unit"], FINEST)
            self._journal(track, "gap", what, gap=gap, size=trace.finite_length(leaders), unit=unit, scale=scale)

    def _journal(self, track: Track, event: str, what: str, **fields: object) -> None:
        assert track.stream is not None
        place = {"subject": track.stream.number, "n": track.steps, "at": track.entry["at"]}
        journal.write(event, what=what, **place, line=self._line, **fields)


def _view_of_gradient(trained: Trained, is_whole: bool) -> Any:
    gradient = views.of_gradient(trained.tensor, is_whole)
    return gradient if trained.loss_scale == 1 else gradient / trained.loss_scale


def _rate(track: Track, trained: Trained, streams: list[trace.Stream]) -> list[tuple[Any, trace.Stream]]:
    """How unlike each stream's beginning is: first by its numbers, then by its gradient, and last by its turn."""
    looks = {
        is_whole: (views.of_weight(track.tensor, is_whole), _view_of_gradient(trained, is_whole))
        for is_whole in {stream.first["is_whole"] for stream in streams}
    }
    rated = []
    for stream in streams:
        numbers, gradient = looks[stream.first["is_whole"]]
        gaps = (_share(numbers, unpack(stream.first["before"])), _share(gradient, unpack(stream.first["gradient"])))
        rated.append(((*gaps, abs(stream.turn - track.turn)), stream))
    return rated


def _share(own: Any, leaders: Any) -> float:
    gap = trace.distance(own, leaders)
    return math.inf if gap is None else gap / (trace.finite_length(own) + trace.finite_length(leaders) or 1)


def _finiteness(array: Any) -> str:
    return "finite numbers" if math.isfinite(trace.length(array)) else "a NaN or an infinity"
