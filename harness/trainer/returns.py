"""Advantages and value targets, for segments laid end to end. `ends` marks each segment's last transition."""

import numpy as np

from harness.trainer.policy import Array


def gae(rewards: Array, values: Array, next_values: Array, ends: Array, gamma: float, lam: float) -> Array:
    """Generalised advantage estimates. `next_values` is 0 where the episode terminated."""
    return _backward_sums(rewards + gamma * next_values - values, gamma * lam * ~ends)


def vtrace(
    rewards: Array, values: Array, next_values: Array, ends: Array, log_ratios: Array, gamma: float, lam: float
) -> tuple[Array, Array]:
    """V-trace's value targets and advantages, with both ratios clipped at 1. On-policy, they are GAE's."""
    ratios = np.exp(np.minimum(log_ratios, 0))
    errors = rewards + gamma * next_values - values
    corrections = _backward_sums(ratios * errors, gamma * lam * ratios * ~ends)
    following = np.append(corrections[1:], np.float32(0)) * ~ends
    return values + corrections, ratios * (errors + gamma * lam * following)


def _backward_sums(terms: Array, factors: Array) -> Array:
    """x[t] = terms[t] + factors[t] * x[t + 1], in a logarithmic number of passes."""
    sums, factors, span = terms.astype(np.float64), factors.astype(np.float64), 1
    while span < len(sums):
        sums[:-span] += factors[:-span] * sums[span:]
        factors[:-span] *= factors[span:].copy()
        span *= 2
    return sums.astype(np.float32)
