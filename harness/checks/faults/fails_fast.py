from msgspec.structs import replace

from harness.checks.common import acted_on, timed_out
from harness.checks.evidence import needs
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.endings import Failure, failure, finished
from harness.measures.faults.corruption import action_after_corruption
from harness.measures.faults.reaction import Named, end_of, ended_in_time, fault_to_fail_on, named_in_the_end
from harness.measures.said import error_line
from harness.measures.targets import whole_run

# An exit that takes longer than this after the error is worth a mention. It decides no verdict.
_SLOW_EXIT_SECONDS = 3.0


@needs(whole_run, fault_to_fail_on, named_in_the_end)
def fails_fast(history: History, fault: ev.Fault | None, named: Named) -> Finding:
    """The run ends soon after the fault, with an error that names the cause and the worker, and leaves nothing."""
    error, late = failure(history), history.last(ev.TimedOut)
    if fault is None:
        if late:
            return timed_out(late)
        assert error
        return failed(f"the run failed before any fault, with {error.summary}", error.detail)
    after, worker = f"after: {fault}", fault.worker
    if finished(history):
        return failed("silent: the run went on to its end with no error", after, worker=worker, seconds=fault.t)
    if late and not error:
        if named.cause:
            reason = f"slow exit: the error came in time, but the run was still there {late.t - fault.t:.1f} s after"
            return failed(f"{reason} the fault, and timed out", after, worker=worker, seconds=late.t)
        return timed_out(late, after)

    ended, said = end_of(history), error.summary if error else "no error"
    evidence = [after, *([error.detail] if error else [])]
    if not ended_in_time(history, fault):
        return failed(f"the error came {ended - fault.t:.1f} s after the fault", *evidence, seconds=ended)
    if acted := action_after_corruption(history):
        finding = acted_on(*acted)
        return replace(finding, reason=f"too late: {finding.reason}, and only then did the run end, with {said}")
    problems = []
    if not named.cause and error and _died_unheard(error):
        problems.append(f"unclear error: the script died of {said}, and neither its output nor its logs show that")
    elif not named.cause:
        problems.append(f"unclear error: {said} does not name the cause ({fault.kind})")
    elif named.worker is False:
        problems.append(f"unclear error: {said} does not name worker {named.cause.worker}")
    problems += _bad_end(history, ended - fault.t)
    if problems:
        return failed("; ".join(problems), *evidence, worker=worker, seconds=ended)
    if named.worker is None:
        return inconclusive(f"{said} may or may not name the worker: the fault did not end a twin", after)
    lingered = history.seconds - ended
    slow = f"; the exit was slow, and took {lingered:.1f} s more" if lingered > _SLOW_EXIT_SECONDS else ""
    return passed(f"the run ended {ended - fault.t:.2f} s after the fault, with {said}{slow}")


def _died_unheard(error: Failure) -> bool:
    """As where `sys.excepthook` prints nothing."""
    return bool(error.errors) and error.errors[0].kind not in error.detail


def _bad_end(history: History, delay: float) -> list[str]:
    problems = []
    if late := history.last(ev.TimedOut):
        problems.append(f"{timed_out(late).reason}, so it hangs: a slow exit, after an error that took {delay:.2f} s")
    elif (closed := history.last(ev.Closed)) and closed.error:
        problems.append(f"closing raised {error_line(closed.error)}")
    if history.of(ev.Leaked):
        problems.append("it left a process running")
    return problems
