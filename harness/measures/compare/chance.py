"""One more random draw changes every later one, and is no difference in what is computed."""

from harness.history import compare_events as ce
from harness.measures.compare.lanes import Lane
from harness.measures.compare.readings import Reading, read

_NOT_BY_CHANCE = ("shape", "step")


def read_apart_from_chance(lane: Lane) -> Reading:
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
