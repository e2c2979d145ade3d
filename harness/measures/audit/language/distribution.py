"""Is the distribution that learns the one that drew? Then each token's policy gradient is a multiple of its score."""

from dataclasses import dataclass
from statistics import median

import numpy as np

from harness.history.model import History
from harness.history.recordings import Array
from harness.measures import NotAsked, measure, tolerances
from harness.measures.audit.language.changes import Changed, policy_gradients
from harness.measures.audit.language.twins import Frozen, is_misfit, language_twins


@dataclass(frozen=True)
class Distributions:
    sines: list[float]  # for each completion, the usual one between a token's gradient and its score
    ratios: Array  # how far each is from 1
    rounding: float
    temperature: float | None  # of the sampler
    is_cut_in_drawing_alone: bool
    is_single: bool  # in precision
    line: str

    @property
    def completions_off(self) -> int:
        count = sum(sine > self.rounding for sine in self.sines)
        return count if count >= tolerances.FEWEST_COMPLETIONS else 0

    @property
    def ratios_off(self) -> int:
        count = int(np.sum(~(self.ratios <= self.rounding)))
        return count if count >= tolerances.FEWEST_COMPLETIONS else 0


@measure
def distributions(history: History) -> Distributions:
    base, changes = language_twins(history).base, policy_gradients(history)
    sines, uncut_sines = _sines(changes, uncut=False), _sines(changes, uncut=True)
    if not sines:
        raise NotAsked("every token was nearly certain, so its gradient has no clear direction")
    is_cut_alone = any(sampler.is_cut for sampler in base.samplers) and median(uncut_sines) < median(sines)
    temperatures = [sampler.temperature for sampler in base.samplers if sampler.temperature]
    found = Distributions(
        sines=uncut_sines if is_cut_alone else sines,
        ratios=ratios_from_1(base),
        rounding=rounding_of(base),
        temperature=median(temperatures) if temperatures else None,
        is_cut_in_drawing_alone=is_cut_alone,
        is_single=_is_single(base),
        line=base.line,
    )
    if found.completions_off and not found.ratios_off and any(map(is_misfit, base.samplers)):
        raise NotAsked("the sampler changes the logits by more than a temperature, as a penalty or a soft cap does")
    return found


def ratios_from_1(frozen: Frozen) -> Array:
    ratios: Array = np.concatenate([np.ones(0), *frozen.twin.tokens.ratios])
    return abs(ratios - 1)


def rounding_of(frozen: Frozen) -> float:
    return tolerances.OTHER_DISTRIBUTION if _is_single(frozen) else tolerances.OTHER_DISTRIBUTION_IN_HALF_PRECISION


def _is_single(frozen: Frozen) -> bool:
    return all(sampler.is_single for sampler in frozen.samplers)


def _sines(changes: list[Changed], uncut: bool) -> list[float]:
    by_completion = (_sines_of(changed, uncut) for changed in changes)
    return [median(sines) for sines in by_completion if sines]


def _sines_of(changed: Changed, uncut: bool) -> list[float]:
    completion, sines = changed.completion, []
    for step, moved in changed.by_step.items():
        if not 0 <= step < completion.length or completion.chance(step) > tolerances.LIKELIEST_TOKEN:
            continue
        # Where other terms of the loss are far larger, the change is mostly their rounding.
        is_clear = np.linalg.norm(moved) > tolerances.CLEAR_CHANGE * np.linalg.norm(completion.pulls.get(step, 0.0))
        if is_clear and (score := completion.score(step, uncut)) is not None and score.any():
            across = moved - score * (moved @ score) / (score.astype(float) @ score)
            sines.append(float(np.linalg.norm(across) / np.linalg.norm(moved)))
    return sines
