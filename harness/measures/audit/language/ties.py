"""What the script makes of a round in which every completion gets the same reward."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.history.model import History
from harness.measures import Unmeasurable, measure
from harness.measures.audit.language.twins import Frozen, LanguageTwins, language_twins


@dataclass(frozen=True)
class Ties:
    completions: int
    not_finite: bool  # some gradient
    error: str | None
    line: str


def tape_with_ties(twins: LanguageTwins) -> dict[str, Any]:
    """Later rounds have none, so that a script which draws until a group does not tie comes to an end."""
    numbers = [number for key, each in twins.base.completions.items() if not key.round for number in each.numbers]
    return {"tied": max(numbers) + 1 if numbers else len(twins.base.twin.tokens.checksums)}


@measure
def tied_twin(history: History) -> Frozen:
    twins = language_twins(history)
    return twins.vary("tied", tape_with_ties(twins))


@measure
def ties(history: History) -> Ties:
    twins, tied = language_twins(history), tied_twin(history)
    error = tied.twin.failure if tied.twin.failed else None
    if not error:
        twins.rounds_shared_with(tied)
    not_finite = _has_a_nan(tied)
    if not_finite and _has_a_nan(twins.base):
        raise Unmeasurable("the gradient is not finite even where no two rewards are equal")
    return Ties(tape_with_ties(twins)["tied"], not_finite, error, twins.base.line)


def _has_a_nan(frozen: Frozen) -> bool:
    return not all(np.isfinite(pull.pulls).all() for pull in frozen.twin.tokens.pulls)
