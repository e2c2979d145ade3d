"""Compare on the tape, whose episodes end early and in both ways. Two sides need agree only on ends that can come."""

from contextlib import suppress
from dataclasses import replace

from harness.history.audit_events import End, EndsStudied, EnvBegan, EnvTaped
from harness.history.compare_events import EnvMatched
from harness.history.recordings import ENDS
from harness.measures import Unmeasurable
from harness.measures.compare.chance import read_apart_from_chance
from harness.measures.compare.lanes import REAL_EXTENT, Lane, scored_in
from harness.measures.compare.precision import read_finely
from harness.measures.compare.readings import Reading


def read_the_tape(real: Reading) -> Reading:
    """`Unmeasurable` says why the tape tells nothing of these two sides."""
    lane = _playable(real)
    reading = read_finely(lane)
    if not reading.difference:
        return reading
    if scored_in(lane.old):
        _demand_one_order_of_scoring(reading.lane)
        return reading
    if reading.difference.what in ("observation", "reward", "end"):  # a tape ignores the actions
        raise Unmeasurable("one side resets an env more often, which moves its tape on")
    if reading.difference.what == "error":
        _demand_an_end_that_is_new(lane, real)
    with suppress(Unmeasurable):
        if end := _only_possible_end(lane):
            lane = _with_only(lane, end)
            reading = read_apart_from_chance(lane)
        if reading.difference and (limit := _known_limit(lane)):
            again = read_apart_from_chance(replace(lane.on_tape("at-limit", time_limit=limit), extent=REAL_EXTENT))
            return again if again.difference or "truncation" in again.traced.ends else reading
    return reading


def _playable(real: Reading) -> Lane:
    # An env gets its tape by its process and its turn.
    if not all(match.in_place for match in real.lane.new.history.of(EnvMatched)):
        raise Unmeasurable("the two sides keep their envs in different processes, or in another order")
    lane = real.lane.on_tape()
    if not all(env.taped for env in lane.old.history.of(EnvTaped)):
        raise Unmeasurable("the env's agents take turns")
    if not (studied := lane.old.history.last(EndsStudied)):
        return lane
    if not studied.conventions:
        raise Unmeasurable("the batched env did not show when a row that has ended begins again")
    return lane.on_tape("batch", conventions=studied.conventions)


def _demand_one_order_of_scoring(lane: Lane) -> None:
    """The tape gives rewards by their turn. One side may score in another order, or score more, as to evaluate."""
    old, new = scored_in(lane.old), scored_in(lane.new)
    turn = next((turn for turn, (own, others) in enumerate(zip(old, new, strict=False)) if own != others), None)
    if turn is not None and (old[turn] in new[turn:] or new[turn] in old[turn:]):
        raise Unmeasurable("the two sides score their completions in another order")


def _demand_an_end_that_is_new(lane: Lane, real: Reading) -> None:
    """The new side may count on something that only the real env gives with an end, such as a key of `info`."""
    for end in real.traced.ends:
        if _with_only(lane, end).new.failed:
            raise Unmeasurable(f"the new side fails at the tape's {end}s, though not at the real env's")


def _with_only(lane: Lane, end: End) -> Lane:
    return lane.on_tape(f"only-{end}s", only_end=ENDS[end])


def _only_possible_end(lane: Lane) -> End | None:
    began = lane.old.history.of(EnvBegan)
    possible = [end for end in ENDS if not all(end in env.never for env in began)]
    return possible[0] if len(possible) == 1 else None


def _known_limit(lane: Lane) -> int | None:
    """A side that knows the env's time limit may tell a truncation by the episode's length."""
    limits = {env.known_limit for twin in (lane.old, lane.new) for env in twin.history.of(EnvTaped)} - {None}
    return limits.pop() if len(limits) == 1 else None
