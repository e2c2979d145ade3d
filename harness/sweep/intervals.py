"""Intervals that hold whatever the distribution, ties included. Where there are too few runs, there is none."""

import math
from functools import cache

import numpy as np
from msgspec import Struct
from scipy import special  # which loads in a quarter of the time of scipy.stats

from harness.sweep.significance import Sample

_POWER = 0.8


class Estimate(Struct, frozen=True):
    value: float
    low: float | None = None
    high: float | None = None

    def format(self, form: str) -> str:
        if self.low is None or self.high is None:
            return format(self.value, form)
        return f"{self.value:{form}} [{self.low:{form}}, {self.high:{form}}]"


def rate(successes: int, trials: int) -> Estimate:
    """With Clopper and Pearson's interval."""
    failures = trials - successes
    low = special.betaincinv(successes, failures + 1, 0.025) if successes else 0
    high = special.betaincinv(successes + 1, failures, 0.975) if failures else 1
    return Estimate(successes / trials, float(low), float(high))


def around_median(value: float, sample: Sample) -> Estimate:
    """`value`, in the sign test's 95% interval for the median, which takes six runs."""
    rank = _sign_rank(len(sample), 0.95)
    if not rank:
        return Estimate(value)
    ordered = sorted(sample)
    return Estimate(value, float(min(ordered[rank - 1], value)), float(max(ordered[-rank], value)))


def typical_change(old: Sample, new: Sample) -> tuple[Estimate, float | None]:
    """The median difference between a new run and an old one (Hodges-Lehmann), and its interval's confidence.

    Mann-Whitney's interval assumes that both sides spread alike, and a broken learner does not. At the other extreme,
    one side does not spread at all, and the sign test applies. The wider of the two intervals is taken.
    """
    differences = np.sort(np.subtract.outer(new, old), axis=None)
    value = float(np.median(differences))
    fewer, more = sorted((len(old), len(new)))
    for confidence in (0.95, 0.9):
        if by_sign := _sign_rank(fewer, confidence):
            spread = math.sqrt(fewer * more * (fewer + more + 1) / 12)
            by_ranks = int(fewer * more / 2 + special.ndtri((1 - confidence) / 2) * spread)
            rank = max(1, min(by_ranks, (by_sign - 1) * more + 1))
            return Estimate(value, float(differences[rank - 1]), float(differences[-rank])), confidence
    return Estimate(value), None


def detectable_drop(old: Sample, new: Sample, level: float) -> float:
    """The drop that a test at `level` finds four times in five, if runs spread normally and as widely as these."""
    freedom = len(old) + len(new) - 2
    pooled = (len(old) * np.var(old) + len(new) * np.var(new)) / freedom
    # Runs that have all collapsed hardly spread, which says nothing of runs that are only a little worse.
    variance = max(float(pooled), float(np.var(old, ddof=1)) if len(old) > 1 else 0.0)
    error = math.sqrt(variance * (1 / len(old) + 1 / len(new)))
    return float(error * (special.stdtrit(freedom, _POWER) - special.stdtrit(freedom, level)))


@cache
def _sign_rank(runs: int, confidence: float) -> int:
    """The largest k for which the k-th lowest and k-th highest run enclose the median that surely, or 0."""
    return int(np.sum(special.bdtr(np.arange(runs), runs, 0.5) <= (1 - confidence) / 2))
