from statistics import median

from harness.checks.common import counted, hits, last_line, timed_out
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, not_applicable, passed
from harness.system.processes import exit_status


def recovers(history: History) -> Finding:
    """The run finishes, and every worker that a fault hit later takes a good step."""
    if history.scenario.expect.outcome != "recovers":
        return not_applicable("the scenario expects the run to fail")
    faults = hits(history)
    stuck = [fault for fault in faults if not history.recovery(fault)]
    evidence = [f"no good step after: {fault}" for fault in stuck[:10]]
    if error := history.last(ev.Failed):
        return failed(f"the run ended with {last_line(error.error)}", *evidence, error.error, seconds=error.t)
    if not history.of(ev.Closing):
        if late := history.last(ev.TimedOut):
            return timed_out(late, *evidence)
        exited = history.last(ev.Exited)
        status = exit_status(exited.code) if exited else "vanished"
        return failed(f"the driver {status} before the run was over", *evidence, seconds=history.seconds)
    if stuck:
        fault = stuck[0]
        return failed(f"worker {fault.worker} never stepped again", *evidence, worker=fault.worker, seconds=fault.t)
    if not faults:
        return passed("the run finished")
    delay = median(step.t - fault.t for fault in faults if (step := history.recovery(fault)))
    return passed(f"a good step followed each of {counted(len(faults), 'fault')}, after {delay:.3f} s (median)")
