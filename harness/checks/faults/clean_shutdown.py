from harness.checks.common import counted, hits, timed_out
from harness.checks.evidence import first_with_evidence, needs
from harness.checks.faults.closes import Close, closes
from harness.history import events as ev
from harness.history.model import History
from harness.history.probe_events import ProcessEnded, ScriptBegan
from harness.history.verdict import Finding, failed, not_applicable, passed
from harness.measures.endings import failure, hit_the_top
from harness.measures.said import error_line
from harness.measures.targets import history_with
from harness.system.processes import exit_status


@needs(history_with(ev.Closing))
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


@needs(history_with(ProcessEnded))
def _the_script_closes(history: History) -> Finding:
    """Its envs close, and it exits, in time. It neither fails while it closes, nor cuts a close short."""
    faults = [f"after: {fault}" for fault in history.of(ev.Fault) if fault.at == "close"]
    late, calls = history.last(ev.TimedOut), closes(history)
    if late and (late.phase == "close" or faults):
        return timed_out(late, *faults)
    if (error := failure(history)) and failed_in_close(history):
        return failed(f"while it closed, the run ended with {error.summary}", *faults, error.detail, seconds=error.t)
    if history.of(ev.Stopped):
        return not_applicable("the script was stopped at budget.env_steps")
    if late or not calls:
        return not_applicable("the run ended before it closed" if late else "the script closed no env")
    for call in calls:
        if call.cut_short and not _excused(history, call):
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


def _excused(history: History, call: Close) -> bool:
    """No script could have seen this close to its end, or none need try."""
    began, gave_up = call.began, failure(history) is not None
    in_this_call = [fault for fault in call.faults if fault.t >= began.t]
    fatal = any(fault.nature.ends_life for fault in in_this_call)
    if _in_the_scripts_main_thread(history, call):
        # Some simulators end the process as they close. Its exit status then tells how that went.
        return not gave_up and (call.ended is not None or not fatal)
    too_slow = any((fault.seconds or 0) >= history.scenario.budget.close_seconds for fault in in_this_call)
    # A script that gives up may end all its workers at once, and any script may so end one that has just failed.
    blows = [fault for fault in call.faults if fault.is_hit and not fault.nature.passes]
    last_recovery = history.recovery(blows[-1]) if blows else None
    just_failed = bool(blows) and (last_recovery is None or last_recovery.t > began.t)
    return fatal or too_slow or gave_up or just_failed


def _in_the_scripts_main_thread(history: History, call: Close) -> bool:
    """If that thread got to its end while the call was under way, the call was another's."""
    pid = call.began.pid
    went_on = any(ended.pid == pid and ended.t > call.began.t for ended in history.of(ProcessEnded))
    return any(top.pid == pid for top in history.of(ScriptBegan)) and (call.ended is not None or not went_on)


def failed_in_close(history: History) -> bool:
    """A fault at `close` ended the script, which had not failed before."""
    error, last = failure(history), history.last(ev.Fault)
    if error is None or last is None or last.at != "close" or last.nature.passes:
        return False
    if hit_the_top(history, last):
        return all(each.injected for each in error.errors[-1:])
    return not (hits(history) and history.scenario.expect.outcome == "fails_fast")


clean_shutdown = first_with_evidence(_the_adapter_closes, _the_script_closes)
