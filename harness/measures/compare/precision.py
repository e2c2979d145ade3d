"""In half precision, rounding hides most changes. So sides that differ by no more than that are compared again."""

from contextlib import suppress

from faulty_envs.probes.taps.learner.rounding import FINEST
from harness.measures import Unmeasurable
from harness.measures.compare.chance import read_apart_from_chance
from harness.measures.compare.lanes import Lane
from harness.measures.compare.readings import Reading, TooCoarse, unit_of


def read_finely(lane: Lane) -> Reading:
    try:
        reading = read_apart_from_chance(lane)
    except TooCoarse:
        if finer := _in_float32(lane):
            return finer
        raise
    return (reading.closeness == "rounding" and _in_float32(reading.lane)) or reading


def _in_float32(lane: Lane) -> Reading | None:
    """None if that is what it is in, or if either side cannot run so."""
    if "in_float32" in lane.listeners or unit_of(lane.placebo) <= FINEST:
        return None
    finer = lane.in_float32()
    with suppress(Unmeasurable):
        return None if finer.new.failed else read_apart_from_chance(finer)
    return None
