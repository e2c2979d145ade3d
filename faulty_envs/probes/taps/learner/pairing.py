"""Which sample at an entry belongs to each sample at a head? Mostly the same one, but recurrent layers reorder them."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any

_TRIED = 8  # samples that are drawn to test a layout, beside the three that give it

#: For one sample at the head, the size of its gradient at each sample of the entry.
Reach = Callable[[int], Any]


def pair(samples: int, reach: Reach) -> list[int] | None:
    """A few samples are traced back, and the layout that explains them gives the rest."""
    spread = random.Random(0).sample(range(samples), min(samples, _TRIED))
    reached = {sample: reach(sample) for sample in sorted({0, min(1, samples - 1), samples - 1, *spread})}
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


def _layout(samples: int, known: dict[int, int]) -> list[int] | None:
    """The head's samples as a table of some width, with one stride along its rows and another down its columns."""
    start = known[0]
    along = known.get(1, start) - start
    for width in (width for width in range(samples, 0, -1) if samples % width == 0):
        down = (known[samples - 1] - start - along * (width - 1)) // max(1, samples // width - 1)
        if all(start + down * (i // width) + along * (i % width) == entry for i, entry in known.items()):
            return [start + down * (i // width) + along * (i % width) for i in range(samples)]
    return None
