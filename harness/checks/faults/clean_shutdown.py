from harness.checks.common import last_line, timed_out
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, not_applicable, passed
from harness.system.processes import exit_status


def clean_shutdown(history: History) -> Finding:
    """Closing ends in time. It may pass on an error only if a fault hit it."""
    closing, closed = history.last(ev.Closing), history.last(ev.Closed)
    if closing is None:
        return not_applicable("the run ended before the target could be closed")
    faults = [f"after: {fault}" for fault in history.of(ev.Fault) if fault.at == "close"]
    if late := history.last(ev.TimedOut):
        return timed_out(late, *faults)
    exited = history.last(ev.Exited)
    problem = None
    if closed and closed.error:
        problem = f"closing raised {last_line(closed.error)}"
    elif exited and exited.code:
        problem = f"the driver {exit_status(exited.code)} while closing"
    if problem and not faults:
        return failed(problem, *([closed.error] if closed and closed.error else []), seconds=closing.t)
    took = f"closed in {history.seconds - closing.t:.2f} s"
    return passed(f"{took}; {problem}" if problem else took)
