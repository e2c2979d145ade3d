"""Which sample at an entry belongs to each sample at a head? Mostly the same one, but recurrent layers reorder them."""

from __future__ import annotations

import functools
import random
from collections.abc import Callable
from typing import Any

_TRIED = 8  # samples that are drawn to test a layout, beside the three that give it
_MOST_TRACED = 512  # one by one, where no layout explains them
_MOST_PADDING = 4  # samples of the head, for each that is real

#: For one sample at the head, the size of its gradient at each sample of the entry.
Reach = Callable[[int], Any]


def pair(samples: int, reach: Reach) -> list[int] | None:
    """A few samples are traced back, and the layout that explains them gives the rest."""
    reached = {sample: reach(sample) for sample in _tried(samples)}
    if not all(sizes.any() for sizes in reached.values()):
        # Dead units hide some samples.
        seen = {sample: int(sizes.argmax()) for sample, sizes in reached.items() if sizes.any()}
        in_order = len(reached[0]) == samples and all(sample == entry for sample, entry in seen.items())
        return list(range(samples)) if seen and in_order else None
    # Memory reaches back to earlier steps, so a sample's own is the last. A batch norm reaches all, its own the most.
    last = {sample: int(sizes.nonzero().max()) for sample, sizes in reached.items()}
    largest = {sample: int(sizes.argmax()) for sample, sizes in reached.items()}
    for known in (last, largest):
        if (layout := _layout(samples, known)) and (samples == 1 or len(set(layout)) > 1):
            return layout if min(layout) >= 0 and max(layout) < len(reached[0]) else None
    return None


def pair_without_padding(samples: int, reach: Reach, reached: Any) -> list[int] | None:
    """Where padding is dropped between the entry and the head, or packed away. A sample that is padding gets -1.

    `reached` tells which of the entry's samples any sample of the head depends on.
    """

    @functools.cache
    def own(sample: int) -> int:
        sizes = reach(sample)
        return int(sizes.nonzero().max()) if sizes.any() else -1

    real, count = reached.nonzero()[:, 0].tolist(), len(reached)
    # The real samples may be taken as they lie, or sequence by sequence from a table with a row for each time.
    widths = [width for width in range(1, count) if count % width == 0] if len(real) == samples else []
    for width in widths:
        order = sorted(real, key=lambda entry: (entry % width, entry))
        places = {entry: place for place, entry in enumerate(order)}
        known = {sample: places.get(own(sample), -1) for sample in _tried(samples)}
        if (layout := _layout(samples, known)) and sorted(layout) == list(range(samples)):
            return [order[place] for place in layout]
    found = [own(sample) for sample in _tried(samples) if own(sample) >= 0]
    # Each must have one of its own. A head may pool many, and a sequence's first state serves all its steps.
    if len(found) < 2 or len(set(found)) < len(found) or not samples / _MOST_PADDING <= len(real) <= samples:
        return None
    return [own(sample) if sample < _MOST_TRACED else -1 for sample in range(samples)]


def _tried(samples: int) -> list[int]:
    spread = random.Random(0).sample(range(samples), min(samples, _TRIED))
    return sorted({0, min(1, samples - 1), samples - 1, *spread})


def _layout(samples: int, known: dict[int, int]) -> list[int] | None:
    """The head's samples as a table of some width, with one stride along its rows and another down its columns."""
    start = known[0]
    along = known.get(1, start) - start
    for width in (width for width in range(samples, 0, -1) if samples % width == 0):
        down = (known[samples - 1] - start - along * (width - 1)) // max(1, samples // width - 1)
        if all(start + down * (i // width) + along * (i % width) == entry for i, entry in known.items()):
            return [start + down * (i // width) + along * (i % width) for i in range(samples)]
    return None
