"""An outer limit on runs. The pytest plugin sets it, because pytest-timeout exits hard and saves no stacks."""

import time

from pytest_rl_harness.deadline import LATEST_END


def within_limit(seconds: float) -> float:
    return min(seconds, max(round(LATEST_END.get() - time.monotonic(), 1), 0.1))
