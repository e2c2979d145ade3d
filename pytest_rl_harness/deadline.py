"""The limit that pytest-timeout has put on the current test. Runs end sooner, as it exits hard and saves no stacks."""

import math
import time
from contextvars import ContextVar

#: When, on the monotonic clock, a run must be over.
LATEST_END = ContextVar("latest_end", default=math.inf)


def within_limit(seconds: float) -> float:
    return min(seconds, max(round(LATEST_END.get() - time.monotonic(), 1), 0.1))
