from harness.history.events import Leaked, Stopped, TimedOut
from harness.history.model import History
from harness.history.verdict import Finding, failed, not_applicable, passed


def no_leaked_process(history: History) -> Finding:
    """When the driver has gone, so has everything that it started."""
    if leaks := history.of(Leaked):
        lines = [f"pid {leak.pid}: {leak.command}" for leak in leaks]
        reason = f"leaked, and ended by the harness: {lines[0]}" + (f", and {len(leaks) - 1} more" if leaks[1:] else "")
        return failed(reason, *lines[1:20], seconds=leaks[0].t)
    if any([history.of(TimedOut), history.of(Stopped)]):
        return not_applicable("the harness had to end the run")
    return passed("no process was left")
