from harness.checks.common import timed_out
from harness.checks.evidence import first_with_evidence, needs
from harness.history import events as ev
from harness.history.model import History
from harness.history.probe_events import ProcessEnded
from harness.history.verdict import Finding, failed, passed
from harness.measures.endings import failure
from harness.measures.faults import closes
from harness.measures.said import error_line
from harness.measures.targets import run_with
from harness.system.processes import exit_status
from harness.system.words import counted


@needs(run_with(ev.Closing), closes.driver_closing)
def _the_adapter_closes(history: History, closing: ev.Closing) -> Finding:
    """Closing ends in time. It may pass on an error only if a fault hit it."""
    faults = [f"after: {fault}" for fault in closes.faults_at_close(history)]
    if late := history.last(ev.TimedOut):
        return timed_out(late, *faults)
    closed, exited = history.last(ev.Closed), history.last(ev.Exited)
    problem = None
    if closed and closed.error:
        problem = f"closing raised {error_line(closed.error)}"
    elif exited and exited.code:
        problem = f"the driver {exit_status(exited.code)} while closing"
    if problem and not faults:
        return failed(problem, *([closed.error] if closed and closed.error else []), seconds=closing.t)
    took = f"closed in {history.seconds - closing.t:.2f} s"
    return passed(f"{took}; {problem}" if problem else took)


@needs(run_with(ProcessEnded), closes.script_closes)
def _the_script_closes(history: History, calls: list[closes.Close]) -> Finding:
    """Its envs close, and it exits, in time. It neither fails while it closes, nor cuts a close short."""
    faults = [f"after: {fault}" for fault in closes.faults_at_close(history)]
    if late := closes.late_in_closing(history):
        return timed_out(late, *faults)
    if closes.failed_in_close(history) and (error := failure(history)):
        return failed(f"while it closed, the run ended with {error.summary}", *faults, error.detail, seconds=error.t)
    for call in calls:
        if call.cut_short and not closes.is_excused(history, call):
            worker, how = call.began.worker, "was interrupted" if call.ended else "ended"
            reason = f"worker {worker}'s env never closed: its process {how} in the middle of close()"
            advice = "wait for a worker to close before it is ended, as with join(timeout)"
            return failed(reason, *faults, advice, worker=worker, seconds=call.began.t)
    closed = sum(call.returned for call in calls)
    if closed == len(calls):
        return passed(f"{counted(closed, 'env')} closed, and the script ended in time")
    others = [f"worker {call.began.worker}'s close() did not return" for call in calls if not call.returned]
    reason = f"{closed:,} of {counted(len(calls), 'env')} closed, and the script ended in time; {others[0]}"
    return passed(reason, *others[1:20], *faults)


clean_shutdown = first_with_evidence(_the_adapter_closes, _the_script_closes)
