"""What a run that is expected to fail did about its fault."""

from typing import NamedTuple

from harness.history import events as ev
from harness.history import twins
from harness.history.model import History
from harness.measures import NoSubject, Unmeasurable, tolerances
from harness.measures.endings import failure, finished, hit_the_top, main_thread_end
from harness.measures.faults.causes import names_cause, names_worker
from harness.measures.faults.corruption import action_after_corruption
from harness.measures.faults.fired import hits
from harness.measures.faults.reports import ended_an_episode
from harness.measures.targets import gives, whole_run


class Named(NamedTuple):
    """What the run's last words name."""

    cause: ev.Fault | None = None
    worker: bool | None = None  # None if that was not tried, or could not be


def fault_to_fail_on(history: History) -> ev.Fault | None:
    """None if the run broke off before any."""
    if whole_run(history).scenario.expect.outcome != "fails_fast":
        raise NoSubject("the scenario expects the run to recover")
    if not hits(history):
        if history.of(ev.Fault):
            raise NoSubject("a fault at close asks only for a clean shutdown")
        if not history.of(ev.TimedOut) and not failure(history):
            raise Unmeasurable("no fault fired, so there was nothing to fail on")
        return None
    fault = twins.first_blow(history)
    if finished(history) and _never_looked(history):
        reason = "the corrupt observation was an episode's last, which the script does not use"
        raise Unmeasurable(f"{reason}; a twin failed on one at another step, so choose another `n`", f"after: {fault}")
    return fault


def end_of(history: History) -> float:
    """When its error came, or with none, when the run was over."""
    error = failure(history)
    return error.t if error else history.seconds


def ended_in_time(history: History, fault: ev.Fault) -> bool:
    return end_of(history) - fault.t <= history.scenario.budget.fail_seconds + (fault.seconds or 0)


def named_in_the_end(history: History) -> Named:
    """Nothing is asked of a run that fails whatever it said."""
    fault, error, late = fault_to_fail_on(history), failure(history), history.last(ev.TimedOut)
    if fault is None or finished(history):
        return Named()
    if late and not error:
        return Named(fault if _gave_up_in_time(history, fault, late) else None)
    if not ended_in_time(history, fault) or action_after_corruption(history):
        return Named()
    cause = next((hit for hit in reversed(hits(history)) if names_cause(history, hit, error)), None)
    closed = history.last(ev.Closed)
    ended_badly = late or (closed and closed.error) or history.of(ev.Leaked)
    return Named(cause) if cause is None or ended_badly else Named(cause, names_worker(history, cause))


def _never_looked(history: History) -> bool:
    faults = hits(history)
    if not all(ended_an_episode(history, fault) for fault in faults):
        return False
    return failure(history.twin(twins.of_kind(twins.ONCE_MORE, faults[0].kind))) is not None


def _gave_up_in_time(history: History, fault: ev.Fault, late: ev.TimedOut) -> bool:
    """A script that printed its own error, and then stopped stepping."""
    if gives(history, ev.Failed):  # its error would have been recorded
        return False
    idle_from = late.t - (late.t - fault.t) * tolerances.IDLE_SHARE_OF_THE_WAIT
    stepped = history.returns.counted_until(late.t) > history.returns.counted_until(idle_from)
    own_words = main_thread_end(history) or not fault.nature.raises or hit_the_top(history, fault)
    return not stepped and bool(own_words) and names_cause(history, fault, None)
