from msgspec.structs import replace

from harness.checks.common import acted_on_corruption, hits, timed_out
from harness.checks.faults.causes import names_cause, names_worker
from harness.checks.faults.reports import ended_an_episode
from harness.history import events as ev
from harness.history import twins
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed
from harness.measures.endings import Failure, failure, finished, hit_the_top, main_thread_end
from harness.measures.said import error_line
from harness.measures.targets import gives

# An exit that takes longer than this after the error is worth a mention.
_SLOW_EXIT_SECONDS = 3.0


def fails_fast(history: History) -> Finding:
    """The run ends soon after the fault, with an error that names the cause and the worker, and leaves nothing."""
    scenario, late = history.scenario, history.last(ev.TimedOut)
    if scenario.expect.outcome != "fails_fast":
        return not_applicable("the scenario expects the run to recover")
    faults, error = hits(history), failure(history)
    if not faults:
        return _without_a_blow(history, error)
    first = twins.first_blow(history)
    after, worker = f"after: {first}", first.worker
    if not error and finished(history):
        if _never_looked(history, faults):
            reason = "the corrupt observation was an episode's last, which the script does not use"
            return inconclusive(f"{reason}; a twin failed on one at another step, so choose another `n`", after)
        return failed("silent: the run went on to its end with no error", after, worker=worker, seconds=first.t)
    if not error and late:
        if _gave_up_in_time(history, first, late):
            reason = f"slow exit: the error came in time, but the run was still there {late.t - first.t:.1f} s after"
            return failed(f"{reason} the fault, and timed out", after, worker=worker, seconds=late.t)
        return timed_out(late, after)

    ended = error.t if error else history.seconds
    said = error.summary if error else "no error"
    evidence = [after, *([error.detail] if error else [])]
    if ended - first.t > scenario.budget.fail_seconds + (first.seconds or 0):
        return failed(f"the error came {ended - first.t:.1f} s after the fault", *evidence, seconds=ended)
    if acted := acted_on_corruption(history):
        return replace(acted, reason=f"too late: {acted.reason}, and only then did the run end, with {said}")
    problems, ends_badly = [], _bad_end(history, ended - first.t)
    named = next((fault for fault in reversed(faults) if names_cause(history, fault, error)), None)
    worker_named = True
    if named is None and error and _died_unheard(error):
        problems.append(f"unclear error: the script died of {said}, and neither its output nor its logs show that")
    elif named is None:
        problems.append(f"unclear error: {said} does not name the cause ({first.kind})")
    elif not ends_badly and (worker_named := names_worker(history, named)) is False:  # type: ignore[assignment]
        problems.append(f"unclear error: {said} does not name worker {named.worker}")
    if problems or ends_badly:
        return failed("; ".join(problems + ends_badly), *evidence, worker=worker, seconds=ended)
    if worker_named is None:
        return inconclusive(f"{said} may or may not name the worker: the fault did not end a twin", after)
    lingered = history.seconds - ended
    slow = f"; the exit was slow, and took {lingered:.1f} s more" if lingered > _SLOW_EXIT_SECONDS else ""
    return passed(f"the run ended {ended - first.t:.2f} s after the fault, with {said}{slow}")


def _never_looked(history: History, faults: list[ev.Fault]) -> bool:
    if not all(ended_an_episode(history, fault) for fault in faults):
        return False
    return failure(history.twin(twins.of_kind(twins.ONCE_MORE, faults[0].kind))) is not None


def _died_unheard(error: Failure) -> bool:
    """As where `sys.excepthook` prints nothing."""
    return bool(error.errors) and error.errors[0].kind not in error.detail


def _without_a_blow(history: History, error: Failure | None) -> Finding:
    if history.of(ev.Fault):
        return not_applicable("a fault at close asks only for a clean shutdown")
    if late := history.last(ev.TimedOut):
        return timed_out(late)
    if error:
        return failed(f"the run failed before any fault, with {error.summary}", error.detail)
    return inconclusive("no fault fired, so there was nothing to fail on")


def _gave_up_in_time(history: History, fault: ev.Fault, late: ev.TimedOut) -> bool:
    """A script that printed its own error, and took no step in the second half of the wait."""
    if gives(history, ev.Failed):  # its error would have been recorded
        return False
    stepped = history.returns.counted_until(late.t) > history.returns.counted_until((fault.t + late.t) / 2)
    own_words = main_thread_end(history) or not fault.nature.raises or hit_the_top(history, fault)
    return not stepped and bool(own_words) and names_cause(history, fault, None)


def _bad_end(history: History, delay: float) -> list[str]:
    problems = []
    if late := history.last(ev.TimedOut):
        problems.append(f"{timed_out(late).reason}, so it hangs: a slow exit, after an error that took {delay:.2f} s")
    elif (closed := history.last(ev.Closed)) and closed.error:
        problems.append(f"closing raised {error_line(closed.error)}")
    if history.of(ev.Leaked):
        problems.append("it left a process running")
    return problems
