"""The limit that pytest-timeout has put on the current test."""

import math
from contextvars import ContextVar

#: When, on the monotonic clock, a run must be over.
LATEST_END = ContextVar("latest_end", default=math.inf)
