from harness.checks.evidence import needs
from harness.history.events import Leaked
from harness.history.verdict import Finding, failed, passed
from harness.measures.endings import leaked_processes


@needs(leaked_processes)
def no_leaked_process(leaks: list[Leaked]) -> Finding:
    """When the driver has gone, so has everything that it started."""
    if not leaks:
        return passed("no process was left")
    first, *others = [f"pid {leak.pid}: {leak.command}" for leak in leaks]
    more = f", and {len(others)} more" if others else ""
    return failed(f"leaked, and ended by the harness: {first}{more}", *others[:19], seconds=leaks[0].t)
