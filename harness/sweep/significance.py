"""Exact one-sided tests, and which of them may raise an alarm when all share one false-alarm rate."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy  # its `stats` loads on first use, and takes a second that a sweep with no baseline need not pay

Sample = Sequence[float]


class Test(NamedTuple):
    p: float
    least_p: float  # what the same values would give if the worst of them were all the new ones


def fewer_passes(old_passes: int, old_runs: int, new_passes: int, new_runs: int) -> Test:
    """Fisher's exact test."""

    def p(old: int, new: int) -> float:
        return float(scipy.stats.fisher_exact([[new, new_runs - new], [old, old_runs - old]], "less").pvalue)

    passes = old_passes + new_passes
    fewest = max(0, passes - old_runs)
    return Test(p(old_passes, new_passes), p(passes - fewest, fewest))


def larger_ranks(old: Sample, new: Sample, alpha: float) -> Test:
    """Mann-Whitney's test by permutation, because its usual approximation is far too bold where values are tied."""
    ranks = -scipy.stats.rankdata([*old, *new])
    return lower_means([ranks[: len(old)]], [ranks[len(old) :]], alpha)[0]


def lower_means(old: Sequence[Sample], new: Sequence[Sample], alpha: float) -> list[Test]:
    """A permutation test for each of some measures of the same runs, corrected for there being several.

    The correction is Westfall and Young's: a measure's p is the share of all relabellings of the runs in which any
    measure looks that bad. Measures that move together thus cost little more than one.
    """
    count = len(new[0])
    pooled = _whole_numbers(np.concatenate([new, old], axis=1))
    sums = _relabelled_sums(pooled, count, _draws(alpha))
    as_low = scipy.stats.rankdata(sums, method="max", axis=0)
    worst_measure = as_low.min(axis=1)
    observed = (sums <= pooled[:, :count].sum(axis=1)).sum(axis=0)
    return [
        Test(float(np.mean(worst_measure <= seen)), float(least / len(sums)))
        for seen, least in zip(observed, as_low.min(axis=0), strict=True)
    ]


def least_p(old_runs: int, new_runs: int, alpha: float) -> float:
    """What one measure would give if every new run were worse than every old one."""
    return 1 / min(math.comb(old_runs + new_runs, new_runs), _draws(alpha) + 1)


def _relabelled_sums(pooled: Any, count: int, draws: int) -> Any:
    """A row for each way to call `count` of the runs new, with each measure's sum over them."""
    runs = pooled.shape[1]
    if count in (1, runs - 1):  # SciPy wants two on each side
        return pooled.T if count == 1 else pooled.sum(axis=1) - pooled.T
    result = scipy.stats.permutation_test(
        (pooled[:, :count], pooled[:, count:]),
        lambda new, _, axis: new.sum(axis),
        vectorized=True,
        n_resamples=draws,
        batch=2000,
        axis=1,
        rng=np.random.default_rng(0),
    )
    if math.comb(runs, count) <= draws:
        return result.null_distribution
    return np.vstack([result.null_distribution, result.statistic])  # with the true labels, a random draw is exact too


def _draws(alpha: float) -> int:
    return min(max(19_999, round(200 / alpha)), 999_999)


def _whole_numbers(rows: Any) -> Any:
    """Their sums are exact, so that rounding cannot break a tie."""
    rows = rows - rows.min(axis=1, keepdims=True)
    _, exponents = np.frexp(rows.max(axis=1, keepdims=True))
    return np.round(np.ldexp(rows, 32 - exponents))


class Question(NamedTuple):
    """Tests that share one part of the false-alarm rate, and are already corrected for each other."""

    tests: dict[str, Test]
    weight: int = 1


def total_weight(questions: Sequence[Question], alpha: float) -> int:
    """A question that no relabelling could answer with an alarm needs no share (Tarone), as when every run passed."""
    return sum(each.weight for each in questions if any(test.least_p <= alpha for test in each.tests.values()))


def alarms(questions: Sequence[Question], alpha: float) -> set[str]:
    """Holm's method, with weights: a question whose tests have all raised an alarm hands its share to the others."""
    raised: set[str] = set()
    while total := total_weight([each for each in questions if each.tests.keys() - raised], alpha):
        significant = {
            name
            for question in questions
            for name, test in question.tests.items()
            if test.p <= alpha * min(question.weight / total, 1)
        }
        if significant <= raised:
            break
        raised |= significant
    return raised
