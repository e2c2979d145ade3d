"""Rank correlations, which hold through any clip, squashing or rescaling of an action."""

import numpy as np

from harness.history.recordings import Array
from harness.measures import tolerances


def correlations(ones: Array, others: Array) -> Array:
    """Between each column of the first and each of the second. A constant column has 0 with all."""
    return np.asarray(_standard_ranks(ones).T @ _standard_ranks(others) / max(len(ones), 1))


def is_above_chance(correlation: float, samples: int) -> bool:
    return samples >= tolerances.FEWEST_CORRELATED and abs(correlation) * samples**0.5 > tolerances.ABOVE_CHANCE


def is_clear(correlation: float, samples: int) -> bool:
    return abs(correlation) >= tolerances.CLEAR_CORRELATION and is_above_chance(correlation, samples)


def unexplained(columns: Array, levels: Array) -> Array:
    """What is left of each column once a smooth function of the observation's level is taken off."""
    powers = [(np.abs(levels) - 0.8) ** power * side for power in range(4) for side in (levels > 0, levels < 0)]
    basis = np.column_stack(powers).astype(float)
    return np.asarray(columns - basis @ np.linalg.lstsq(basis, columns.astype(float), rcond=None)[0])


def share_of_noise(columns: Array, levels: Array) -> Array:
    """Of each column's spread, what is `unexplained`. 0 for a constant one."""
    spreads = columns.std(0)
    return np.asarray(unexplained(columns, levels).std(0) / np.where(spreads > 0, spreads, np.inf))


def _standard_ranks(columns: Array) -> Array:
    ranks = np.zeros(columns.shape)
    for place, column in enumerate(columns.T):
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, place] = (np.cumsum(counts) - counts / 2)[inverse]
    if not len(ranks):
        return ranks
    ranks -= ranks.mean(0)
    spreads = ranks.std(0)
    return np.asarray(ranks / np.where(spreads > 0, spreads, 1))
