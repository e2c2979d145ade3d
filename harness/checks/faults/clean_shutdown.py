from harness.checks.common import counted, hits, timed_out
from harness.checks.endings import failure, hit_the_top
from harness.checks.evidence import first_with_evidence, needs
from harness.checks.said import error_line
from harness.history import events as ev
from harness.history.model import History
from harness.history.probe_events import CloseBegan, ProcessEnded
from harness.history.verdict import Finding, failed, not_applicable, passed
from harness.system.processes import exit_status


@needs(ev.Closing)
def _the_adapter_closes(history: History) -> Finding:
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
        problem = f"closing raised {error_line(closed.error)}"
    elif exited and exited.code:
        problem = f"the driver {exit_status(exited.code)} while closing"
    if problem and not faults:
        return failed(problem, *([closed.error] if closed and closed.error else []), seconds=closing.t)
    took = f"closed in {history.seconds - closing.t:.2f} s"
    return passed(f"{took}; {problem}" if problem else took)


@needs(ProcessEnded)
def _the_script_closes(history: History) -> Finding:
    """Its envs close, and it exits, in time. It is neither killed nor fails while it closes."""
    faults = [f"after: {fault}" for fault in history.of(ev.Fault) if fault.at == "close"]
    late, closes = history.last(ev.TimedOut), history.of(CloseBegan)
    if late and (late.phase == "close" or faults):
        return timed_out(late, *faults)
    if (error := failure(history)) and failed_in_close(history):
        return failed(f"while it closed, the run ended with {error.summary}", *faults, error.detail, seconds=error.t)
    if history.of(ev.Stopped):
        return not_applicable("the script was stopped at budget.env_steps")
    if late or not closes:
        return not_applicable("the run ended before it closed" if late else "the script closed no env")
    return passed(f"{counted(len(closes), 'env')} closed, and the script ended in time")


def failed_in_close(history: History) -> bool:
    """A fault at `close` ended the script, which had not failed before."""
    error, last = failure(history), history.last(ev.Fault)
    if error is None or last is None or last.at != "close" or last.nature.passes:
        return False
    if hit_the_top(history, last):
        return all(each.injected for each in error.errors[-1:])
    return not (hits(history) and history.scenario.expect.outcome == "fails_fast")


clean_shutdown = first_with_evidence(_the_adapter_closes, _the_script_closes)
