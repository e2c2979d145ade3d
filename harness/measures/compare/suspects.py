"""Everything in which a follower is further from its leader than rounding explains, in the order of its coming."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harness.history import compare_events as ce
from harness.history.audit_twins import Twin
from harness.history.compare_events import Difference
from harness.measures import Unmeasurable
from harness.measures.compare.bands import OF_ENVS, Bands
from harness.measures.compare.lanes import updates_of

_WITHIN_A_STEP = ("weight", "gradient", "step")
_FIRST, _LAST = -math.inf, math.inf


@dataclass(frozen=True)
class Suspect:
    difference: Difference
    order: tuple[float, ...]
    gap: ce.Gap | None = None  # that it rests on

    @property
    def place(self) -> tuple[str, int] | None:
        return (self.gap.what, self.gap.n) if self.gap else None

    @property
    def may_be_an_accident(self) -> bool:
        """It came through the networks, where rounding may have tipped a choice."""
        return self.gap is not None and self.gap.what in ("action", "gradient", "weight")


class Pair:
    """A leader and one of its followers."""

    def __init__(self, leader: Twin, follower: Twin, is_on_tape: bool) -> None:
        self.leader, self.follower, self._is_on_tape = leader, follower, is_on_tape
        self.traced = leader.history.last(ce.Traced) or ce.Traced(envs=[], weights=[])
        self._update_times = [began.at for began in leader.history.of(ce.UpdateBegan) if not began.rank]
        self._matched = {match.weight: match for match in reversed(follower.history.of(ce.WeightMatched))}

    def suspects(self, bands: Bands) -> list[Suspect]:
        history = self.follower.history
        found = [self._of_an_event(mismatch) for mismatch in history.of(ce.Mismatch)]
        found += [self._of_a_gap(gap, band) for gap in history.of(ce.Gap) if gap.gap > (band := bands.of(gap))]
        found += [*self._other_weights(), *self._other_envs(), *self._other_end()]
        return sorted(found, key=lambda suspect: suspect.order)

    def update_at(self, at: float) -> int:
        """The one that an optimizer's step at this time is a part of."""
        return max(bisect_left(self._update_times, at), 1)

    def name_of(self, weight: int) -> str:
        return self._matched[weight].name

    def with_its_cause(self, suspects: list[Suspect]) -> Difference:
        """The first. If the sides had made different numbers of updates by the same env step, that is what differs."""
        first = suspects[0].difference
        own_times = [began.t for began in self.follower.history.of(ce.UpdateBegan) if not began.rank]
        for action in [each.gap for each in suspects if each.gap and each.gap.what == "action"][:1]:
            old, new = bisect_left(self._update_times, action.at), bisect_left(own_times, action.t)
            if old != new and min(old, new) < first.update and suspects[0].may_be_an_accident:
                counts = {"new": f"{new:,} before env step {action.n:,}", "old": f"{old:,}"}
                return self._suspect((), what="updates", update=min(old, new) + 1, line=first.line, **counts).difference
        return first

    def _of_a_gap(self, gap: ce.Gap, band: float) -> Suspect:
        has_a_share = gap.size and gap.unit
        shares = {"share": gap.gap / gap.size, "rounding": band / gap.size} if has_a_share else {}
        suspect = self._of_an_event(gap, **shares)
        clearest_first = () if gap.what in OF_ENVS else (-gap.gap / (band or 1),)
        return Suspect(suspect.difference, (*suspect.order, *clearest_first), gap)

    def _of_an_event(self, event: ce.Unequal, **shares: float) -> Suspect:
        fields: dict[str, Any] = {"what": event.what, "new": event.new or None, "old": event.old or None, **shares}
        if event.what in OF_ENVS:
            place = {"env": event.subject + 1, "env_step": event.n, "line": event.line}
            update = bisect_left(self._update_times, event.at) + 1
            return self._suspect((event.at, event.t), update=update, **place, **fields)
        match = self._matched[event.subject]
        if event.what == "initial weight":
            return self._suspect((_FIRST, 1), update=1, tensor=match.name, line=match.line, **fields)
        order = (event.at, _WITHIN_A_STEP.index(event.what))
        return self._suspect(order, update=self.update_at(event.at), tensor=match.name, line=event.line, **fields)

    def _other_weights(self) -> Iterator[Suspect]:
        extra = self.follower.history.of(ce.WeightUnmatched)
        processes = {self.traced.weights[number].process for number in self._matched} | {0}
        reached = self._time_reached()
        lacking = [
            weight
            for number, weight in enumerate(self.traced.weights)
            if number not in self._matched and weight.has_learnt and weight.process in processes and weight.at < reached
        ]
        if extra and lacking and any(weight.is_shard for weight in (extra[0], lacking[0])):
            raise Unmeasurable("the two sides shard their weights in different ways, so these cannot be paired")
        if extra and self.traced.weights:
            new, old = _shape(extra[0].shape), _shape(lacking[0].shape) if lacking else "no such weight"
            order = (_FIRST, 0) if lacking or extra[0].update == 1 else (self._time_of(extra[0].update), 0)
            place = {"update": extra[0].update, "tensor": extra[0].name, "line": extra[0].line}
            yield self._suspect(order, what="shape", new=new, old=old, **place)
        elif lacking:
            place = {"update": self.update_at(lacking[0].at), "tensor": lacking[0].name}
            yield self._suspect(
                (lacking[0].at, -1), what="shape", new="not trained", old=_shape(lacking[0].shape), **place
            )

    def _other_envs(self) -> Iterator[Suspect]:
        """One env more or less, as for an evaluation, counts only by what it does to the updates."""
        matched = {match.env for match in self.follower.history.of(ce.EnvMatched)}
        lacking = [(number, env) for number, env in enumerate(self.traced.envs) if number not in matched]
        for (number, env), extra in zip(lacking[:1], self.follower.history.of(ce.EnvUnmatched), strict=False):
            place = {"update": bisect_left(self._update_times, env.at) + 1, "env": number + 1, "env_step": 1}
            yield self._suspect(
                (env.at, 0), what="observation", new=extra.start, old=env.start, line=extra.line, **place
            )

    def _other_end(self) -> Iterator[Suspect]:
        leader, follower = self.leader, self.follower
        old_count, new_count = updates_of(leader), updates_of(follower)
        stopped, outran = follower.history.last(ce.FollowerStopped), follower.history.last(ce.EnvOutran)
        old_went_on = new_count < old_count or bool(leader.history.of(ce.LeaderStopped))
        place: dict[str, Any] = {"what": "updates", "update": new_count + 1}
        if follower.failed and (old_went_on or leader.ran_to_end):
            yield self._suspect((_LAST,), what="error", update=new_count + 1, new=follower.failure, old="none")
        elif follower.ran_to_end and old_went_on:
            yield self._suspect((_LAST,), **place, new=f"an end after {new_count:,}", old="more")
        elif outran and old_went_on:
            new = f"{new_count:,} in {outran.steps:,} env steps"
            yield self._suspect((_LAST,), **place, new=new, old="more, in half as many", line=outran.line)
        elif stopped and leader.ran_to_end:
            place["update"] = min(new_count, old_count) + 1
            yield self._suspect((_LAST,), **place, new="more", old=f"an end after {old_count:,}", line=stopped.line)

    def _time_reached(self) -> float:
        """The leader's, by which the follower had taken every step that it was going to."""
        is_complete = self.follower.ran_to_end or self.follower.history.of(ce.FollowerStopped)
        return self._time_of(updates_of(self.follower) + bool(is_complete))

    def _time_of(self, update: int) -> float:
        index = max(update, 1) - 1
        return self._update_times[index] if index < len(self._update_times) else _LAST

    def _suspect(self, order: tuple[float, ...], **fields: Any) -> Suspect:
        return Suspect(Difference(on_tape=self._is_on_tape, **fields), order)


def _shape(sizes: list[int]) -> str:
    return "shape " + ("x".join(map(str, sizes)) or "1")
