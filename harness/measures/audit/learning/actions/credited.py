"""What the three ways of reading a credited action share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.history.audit_events import Place
from harness.history.recordings import Array, Rows
from harness.measures import tolerances
from harness.measures.audit import correlation
from harness.measures.audit.learning.roles import Taken

#: Whose action is credited in place of the step's own.
Instead = Literal["the step before", "the step after", "another env", "the policy without its noise", "no step"]


@dataclass(frozen=True)
class Credited:
    samples: int
    line: str
    instead: Instead | None = None  # None if it is the right one
    wrong: int | None = None  # samples, where each can be judged
    example: Place | None = None
    env_repeats: bool = False  # some differ, but only where the env got its last action again


def other_steps(rows: Rows, own: Array, envs: list[int]) -> Iterator[tuple[Instead, Array]]:
    """For these rows, those whose actions may have been taken for theirs. -1 where there is none."""
    acted = np.flatnonzero(rows.acted_on & np.isin(rows.env, envs))
    stride, places = rows.stride(own), np.searchsorted(acted, own)
    instead: Instead
    for instead, shift in (("the step before", -stride), ("the step after", stride)):
        others = acted[(places + shift).clip(0, len(acted) - 1)]
        yield instead, np.where(rows.env[others] == rows.env[own], others, -1)
    if len(envs) > 1:
        starts = np.searchsorted(rows.env[acted], envs)
        ranks = np.searchsorted(envs, rows.env[own]).clip(max=len(envs) - 1)
        for neighbour in ((ranks + 1) % len(envs), ranks - 1):
            yield "another env", acted[(starts[neighbour] + places - starts[ranks]).clip(0, len(acted) - 1)]


def is_noisy(taken: Taken, rows: Array) -> bool:
    return bool(correlation.share_of_noise(taken.values[rows], taken.level[rows]).max() > 10 * tolerances.NOISELESS)
