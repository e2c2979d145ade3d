"""The gap at each update, for a chart."""

from typing import NamedTuple

from harness.history.compare_events import Gap
from harness.history.model import grouped
from harness.measures.compare.bands import Bands
from harness.measures.compare.readings import Reading
from harness.measures.compare.suspects import Pair


class UpdateGap(NamedTuple):
    """Of the tensor that is nearest to the edge of its band, or furthest beyond. Both are shares of its old value."""

    update: int
    what: str
    tensor: str
    share: float
    band: float


def gaps_by_update(reading: Reading) -> list[UpdateGap]:
    lane = reading.lane
    gaps = [gap for gap in lane.new.history.of(Gap) if gap.what in ("gradient", "step", "weight") and gap.size]
    if not gaps:
        return []
    pair, bands = Pair(lane.old, lane.new, lane.is_on_tape), Bands(lane.new, lane.placebo)
    found = []
    for update, own in sorted(grouped(gaps, lambda gap: pair.update_at(gap.at)).items()):
        worst = max(own, key=lambda gap: gap.gap / bands.of(gap))
        shares = worst.gap / worst.size, bands.of(worst) / worst.size
        found.append(UpdateGap(update, worst.what, pair.name_of(worst.subject), *shares))
    return found
