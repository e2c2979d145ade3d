"""Does a run repeat? In the second, all that the script leaves to the system is different."""

from dataclasses import dataclass, replace

from faulty_envs.probes.listeners import chance
from harness.history import compare_events as ce
from harness.history.model import History
from harness.measures import NoSubject, measure
from harness.measures.compare.bands import Bands
from harness.measures.compare.lanes import Lane, Side
from harness.measures.compare.readings import DoesNotRepeat, OnlyActions, Reading, read
from harness.measures.compare.suspects import Pair

#: Stands among the sources of chance for the order of a set of strings.
HASHES = "PYTHONHASHSEED"
_MOST_GENERATORS = 12


@dataclass(frozen=True)
class Repetition:
    reading: Reading
    #: Each changes the run by itself: a global generator, `HASHES`, or a generator that was made with no seed.
    unseeded: list[str | ce.SeedLacking]
    has_other_causes: bool = False  # it differs even with all of those seeded


@measure
def repetition(history: History) -> Repetition:
    scenario = history.scenario
    if scenario.against or scenario.other_command or scenario.each_option:
        raise NoSubject("the script was not compared with itself")
    second_run = Side(listeners={"chance": {"reseed": True}}, hash_seed=1)
    lane = Lane(history, second_run, listeners={"chance": {"tell": True}})
    try:
        reading = read(lane)
    except OnlyActions as only:  # chance does not hide in the last places
        reading = only.reading
    except DoesNotRepeat as unrepeated:
        return Repetition(Reading(lane, "different", unrepeated.difference), [], has_other_causes=True)
    if not reading.difference:
        return Repetition(reading, [])
    unseeded = _unseeded(lane)
    return Repetition(reading, unseeded, has_other_causes=not unseeded)


def _unseeded(lane: Lane) -> list[str | ce.SeedLacking]:
    """Reseed one source at a time, so that a generator which only names a log is never blamed."""
    made = {lacking.source: lacking for lacking in lane.old.history.of(ce.SeedLacking)}
    sources = [chance.TORCH, chance.NUMPY, chance.PYTHON, *list(made)[:_MOST_GENERATORS]]
    sides = {source: Side(f"reseeded-{n}", {"chance": {"reseed": [source]}}) for n, source in enumerate(sources, 1)}
    sides[HASHES] = Side("rehashed", hash_seed=1)
    twins = {source: replace(lane, side=side).new for source, side in sides.items()}
    strays = [
        source for source, twin in twins.items() if Pair(lane.old, twin, False).suspects(Bands(twin, lane.placebo))
    ]
    return [made.get(source, source) for source in strays]
