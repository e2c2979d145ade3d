from statistics import median

from harness.checks.common import counted, hits, timed_out
from harness.checks.evidence import first_with_evidence, needs
from harness.checks.faults.clean_shutdown import failed_in_close
from harness.checks.faults.work_done import work_done
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, not_applicable, passed
from harness.measures.endings import failure, finished
from harness.measures.targets import history_with
from harness.system.processes import exit_status


@needs(history_with(ev.Healing))
def _every_worker_steps_again(history: History) -> Finding:
    """The run finishes, and every worker that a fault hit later takes a good step."""
    if history.scenario.expect.outcome != "recovers":
        return not_applicable("the scenario expects the run to fail")
    faults = hits(history)
    stuck = [fault for fault in faults if not history.recovery(fault)]
    evidence = [f"no good step after: {fault}" for fault in stuck[:10]]
    if error := failure(history):
        return failed(f"the run ended with {error.summary}", *evidence, error.detail, seconds=error.t)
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


@needs(history_with(ev.Exited))
def _the_work_gets_done(history: History) -> Finding:
    """The script ends well, after about as many steps and updates as a twin with no faults."""
    if history.scenario.expect.outcome != "recovers":
        return not_applicable("the scenario expects the run to fail")
    faults, error, late = hits(history), failure(history), history.last(ev.TimedOut)
    evidence = [f"no good step after: {fault}" for fault in faults if not history.recovery(fault)][:10]
    if error and not failed_in_close(history):
        return failed(f"the run ended with {error.summary}", *evidence, error.detail, seconds=error.t)
    if late and late.phase != "close":
        return timed_out(late, *evidence)
    if not finished(history):
        return not_applicable("the run did not get through its closing")
    return work_done(history, faults) if faults else passed("the run finished")


recovers = first_with_evidence(_every_worker_steps_again, _the_work_gets_done)
