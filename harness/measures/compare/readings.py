"""What one lane shows: how close its two sides are, and the first difference that holds up."""

import math
from dataclasses import dataclass
from statistics import median

from faulty_envs.probes.taps.learner.rounding import FINEST
from harness.history import compare_events as ce
from harness.history import events as ev
from harness.history.audit_events import NetworkMade
from harness.history.audit_twins import Twin
from harness.measures import Unmeasurable, tolerances
from harness.measures.compare.bands import OF_ENVS, Bands, shares_of_the_gradient
from harness.measures.compare.lanes import Lane, updates_of
from harness.measures.compare.obstacles import demand_an_undisturbed_run, demand_updates
from harness.measures.compare.suspects import Pair, Suspect
from harness.system.words import counted


@dataclass(frozen=True)
class Reading:
    lane: Lane
    closeness: ce.Closeness
    difference: ce.Difference | None = None
    gap: float = 0.0  # the usual share of the gradient
    band: float = 0.0  # the share of it that rounding could explain
    has_a_fickle_rate: bool = False  # rounding alone changes it, so the steps were not compared

    @property
    def updates(self) -> int:
        return min(updates_of(self.lane.old), updates_of(self.lane.new))

    @property
    def traced(self) -> ce.Traced:
        return _pair(self.lane, self.lane.new).traced


class DoesNotRepeat(Unmeasurable):
    """Two runs of the old side differ, with every generator seeded."""

    def __init__(self, difference: ce.Difference) -> None:
        super().__init__(
            f"two runs of the old side differ by update {difference.update} ({difference.what}), though every "
            "generator was seeded alike; seed from an argument and not from the clock, and turn off actors that run "
            "ahead of the learner"
        )
        self.difference = difference


class TooCoarse(Unmeasurable):
    """Rounding would hide most changes."""


class OnlyActions(Unmeasurable):
    """The learner is not torch, so a change to it shows only once it changes an action."""

    def __init__(self, reading: Reading) -> None:
        steps = counted(sum(env.steps for env in reading.traced.envs), "env step")
        super().__init__(f"the actions are identical through {steps}, but there is no torch learner to compare")
        self.reading = reading


def read(lane: Lane) -> Reading:
    scenario = lane.history.scenario
    has_two_sides = bool(scenario.against or scenario.other_command or scenario.each_option)
    old_name, new_name = ("the old side", "the new side") if has_two_sides else ("the script", "its second run")
    old, new = lane.old, lane.new
    demand_an_undisturbed_run(old, old_name)
    if old.history.of(ev.TimedOut) or (old.failed and not updates_of(old)):
        demand_updates(old, old_name, is_old=True)
    demand_an_undisturbed_run(new, new_name)
    if new.failed and not updates_of(new) and not lane.is_on_tape:
        demand_updates(new, new_name, is_old=False)

    is_identical = not (new.history.of(ce.Gap) or _pair(lane, new).suspects(Bands(new, None)))
    reading = Reading(lane, "identical") if is_identical else _read_gaps(lane)
    if not reading.difference:
        if is_identical and reading.traced.envs and not (reading.updates or old.failed or old.history.of(NetworkMade)):
            raise OnlyActions(reading)
        demand_updates(old, old_name, is_old=True)
        demand_updates(new, new_name, is_old=False)
    return reading


def _read_gaps(lane: Lane) -> Reading:
    _demand_repetition(lane)
    gap, placebo = _usual_share(lane.new), _usual_share(lane.placebo)
    band = tolerances.TIMES_THE_PLACEBO * max(placebo, unit_of(lane.placebo))
    suspects = _pair(lane, lane.new).suspects(Bands(lane.new, lane.placebo))
    steps_count_until = _steps_count_until(lane)
    suspects = [each for each in suspects if each.difference.what != "step" or each.order[0] < steps_count_until]
    if suspects and suspects[0].may_be_an_accident and not _is_steady(lane, suspects):
        suspects = _confirmed(lane, suspects)
    if suspects:
        return Reading(lane, "different", _pair(lane, lane.new).with_its_cause(suspects), gap, band)
    if band > tolerances.WIDEST_BAND:
        raise TooCoarse(
            f"the two sides are not identical, and rounding alone moves this script's gradient by {placebo:.1%}, "
            "which would hide most changes; compare them in float32"
        )
    return Reading(lane, "rounding", None, gap, band, has_a_fickle_rate=steps_count_until < math.inf)


def _steps_count_until(lane: Lane) -> float:
    """A rate that adapts may turn on rounding, as on whether a KL is above 0. Then it tells only up to the first."""
    if not any(mismatch.what == "step" for mismatch in lane.placebo.history.of(ce.Mismatch)):
        return math.inf
    return min((gap.at for gap in lane.new.history.of(ce.Gap) if gap.what != "step"), default=math.inf)


def _demand_repetition(lane: Lane) -> None:
    """The placebo is a second run of the old side. If it strays far, a third shows whether the nudges did that."""
    unit = unit_of(lane.placebo)
    if _first_stray(lane, lane.placebo, unit) and (stray := _first_stray(lane, lane.old_again, unit)):
        raise DoesNotRepeat(stray)


def _first_stray(lane: Lane, twin: Twin, unit: float) -> ce.Difference | None:
    suspects = _pair(lane, twin).suspects(Bands(twin, None))
    most = tolerances.UNITS_THAT_ARE_NO_ROUNDING * unit
    actions = [gap.gap / gap.size for gap in twin.history.of(ce.Gap) if gap.what == "action" and gap.size]
    is_far = _usual_share(twin) > most or median(actions or [0]) > most
    is_plain = any(not (each.may_be_an_accident and each.gap and each.gap.unit) for each in suspects)
    return suspects[0].difference if suspects and (is_far or is_plain) else None


def _is_steady(lane: Lane, suspects: list[Suspect]) -> bool:
    """Whether the first one's env or weight differs at most of its steps from there on."""
    first = suspects[0].gap
    assert first is not None
    gaps = [suspect.gap for suspect in suspects if suspect.gap]
    count = sum((gap.what, gap.subject) == (first.what, first.subject) for gap in gaps)
    pair = _pair(lane, lane.new)
    steps = pair.traced.envs[first.subject].steps if first.what in OF_ENVS else pair.traced.weights[first.subject].steps
    return count >= tolerances.STEPS_THAT_ARE_NO_ACCIDENT and 2 * count > steps - first.n + 1


def _confirmed(lane: Lane, suspects: list[Suspect]) -> list[Suspect]:
    """Without those that are gone once the weights are shaken."""
    shaken = lane.shaken()
    again = _pair(shaken, shaken.new).suspects(Bands(shaken.new, lane.placebo))
    if not updates_of(shaken.old):  # then the suspects are actions, which no weight decides
        return suspects
    places = {suspect.place for suspect in again}
    return [suspect for suspect in suspects if not suspect.may_be_an_accident or suspect.place in places]


def _pair(lane: Lane, follower: Twin) -> Pair:
    return Pair(lane.old, follower, lane.is_on_tape)


def _usual_share(follower: Twin) -> float:
    return median(shares_of_the_gradient(follower).values() or [0.0])


def unit_of(placebo: Twin) -> float:
    return max((nudged.unit for nudged in placebo.history.of(ce.OutputsNudged)), default=FINEST)
