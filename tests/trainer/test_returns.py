import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from harness.trainer.returns import gae, vtrace

cases = given(st.integers(0, 2**32), st.integers(1, 70), st.floats(0, 1), st.floats(0, 1))


def trajectory(seed, length):
    random = np.random.default_rng(seed)
    rewards, values, bootstraps, log_ratios = random.normal(size=(4, length)).astype(np.float32)
    ends = random.random(length) < 0.15
    ends[-1] = True
    next_values = np.where(ends, bootstraps * (random.random(length) < 0.5), np.roll(values, -1))
    return rewards, values, next_values.astype(np.float32), ends, log_ratios


@cases
def test_gae_equals_the_plain_loop(seed, length, gamma, lam):
    rewards, values, next_values, ends, _ = trajectory(seed, length)
    expected, running = np.zeros(length), 0.0
    for t in reversed(range(length)):
        running = rewards[t] + gamma * next_values[t] - values[t] + (0 if ends[t] else gamma * lam * running)
        expected[t] = running
    np.testing.assert_allclose(gae(rewards, values, next_values, ends, gamma, lam), expected, atol=1e-4)


@cases
def test_vtrace_equals_the_plain_loop(seed, length, gamma, lam):
    rewards, values, next_values, ends, log_ratios = trajectory(seed, length)
    ratios, targets, advantages = np.minimum(1, np.exp(log_ratios)), np.zeros(length), np.zeros(length)
    for start in range(length):
        targets[start], weight = values[start], 1.0
        for t in range(start, length):
            targets[start] += weight * ratios[t] * (rewards[t] + gamma * next_values[t] - values[t])
            weight *= gamma * lam * ratios[t]
            if ends[t]:
                break
    for t in range(length):
        following = next_values[t] if ends[t] else lam * targets[t + 1] + (1 - lam) * next_values[t]
        advantages[t] = ratios[t] * (rewards[t] + gamma * following - values[t])
    found = vtrace(rewards, values, next_values, ends, log_ratios, gamma, lam)
    np.testing.assert_allclose(found, (targets, advantages), atol=1e-4)
