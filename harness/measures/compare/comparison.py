"""Do two sides compute the same? They are compared on the real env, and if that shows nothing, on the tape."""

from contextlib import suppress
from dataclasses import dataclass

from faulty_envs.probes.records import TERMINATED, TRUNCATED
from harness.history import compare_events as ce
from harness.history.audit_events import EndsStudied, EnvBegan, EnvTaped
from harness.history.model import History
from harness.measures import NoSubject, Unmeasurable, measure
from harness.measures.compare.lanes import Lane, Side
from harness.measures.compare.readings import Reading, read

# Chance decides none of these.
_NOT_BY_CHANCE = ("shape", "step")


@dataclass(frozen=True)
class Comparison:
    readings: list[Reading]  # of the real env, and of the tape if that was needed and could be played
    tape_obstacle: str | None = None

    @property
    def difference(self) -> ce.Difference | None:
        return self.readings[-1].difference

    @property
    def closeness(self) -> ce.Closeness:
        return self.decisive.closeness

    @property
    def decisive(self) -> Reading:
        return max(self.readings, key=lambda reading: (bool(reading.difference), reading.closeness != "identical"))

    @property
    def draws_otherwise(self) -> bool:
        """The sides had to be given the same random numbers."""
        return any("own_chance" in reading.lane.listeners for reading in self.readings)


@measure
def comparison(history: History) -> Comparison:
    scenario = history.scenario
    if not (scenario.against or scenario.other_command):
        raise NoSubject("no commit or other command was given to compare with")
    return compare(Lane(history, Side()))


def compare(real: Lane) -> Comparison:
    tape = real.on_tape()
    _ = real.old, tape.old, real.new, tape.new  # they run side by side
    on_the_env = _read_apart_from_chance(real)
    if on_the_env.difference or not on_the_env.traced.envs:
        return Comparison([on_the_env])
    try:
        _demand_envs_in_the_same_places(on_the_env)
        return Comparison([on_the_env, _read_the_tape(on_the_env.lane.on_tape())])
    except Unmeasurable as obstacle:
        return Comparison([on_the_env], obstacle.args[0])


def _read_apart_from_chance(lane: Lane) -> Reading:
    """One more random draw changes every later one, and is no difference in what is computed."""
    reading = read(lane)
    if reading.difference and "own_chance" not in lane.listeners and _may_be_by_chance(lane, reading.difference):
        return read(lane.with_own_chance())
    return reading


def _may_be_by_chance(lane: Lane, difference: ce.Difference) -> bool:
    if difference.what in _NOT_BY_CHANCE:
        return False
    # Draws that swap places leave a generator as it was, and an env may have its own in another process.
    edits = lane.history.last(ce.EditsFound)
    if difference.what in ("initial weight", "observation", "reward") or (edits and edits.has_moved_lines):
        return True
    old, new = (
        [began.chance for began in twin.history.of(ce.UpdateBegan) if began.n == difference.update and not began.rank]
        for twin in (lane.old, lane.new)
    )
    return not old or old != new


def _demand_envs_in_the_same_places(reading: Reading) -> None:
    """An env gets its tape by its process and its turn."""
    history = reading.lane.new.history
    if not all(match.in_place for match in history.of(ce.EnvMatched)):
        raise Unmeasurable("the two sides keep their envs in different processes, or in another order")


def _read_the_tape(lane: Lane) -> Reading:
    if not all(env.taped for env in lane.old.history.of(EnvTaped)):
        raise Unmeasurable("the env's agents take turns")
    if studied := lane.old.history.last(EndsStudied):
        if not studied.conventions:
            raise Unmeasurable("the batched env did not show when a row that has ended begins again")
        lane = lane.on_tape("batch", conventions=studied.conventions)
    reading = _read_apart_from_chance(lane)
    if reading.difference and reading.difference.what in ("observation", "reward", "end"):  # a tape ignores actions
        raise Unmeasurable("one side resets an env more often, which moves its tape on")
    began = lane.old.history.of(EnvBegan)
    never = [end for end in ("termination", "truncation") if began and all(end in each.never for each in began)]
    if reading.difference and len(never) == 1:  # a script need not deal with an end that its env cannot give
        with suppress(Unmeasurable):
            only_end = TRUNCATED if never == ["termination"] else TERMINATED
            return _read_apart_from_chance(lane.on_tape(f"no-{never[0]}", only_end=only_end))
    return reading
