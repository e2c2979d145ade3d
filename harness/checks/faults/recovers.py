from statistics import median

from harness.checks.common import timed_out
from harness.checks.evidence import first_with_evidence, needs
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.endings import Failure, failure
from harness.measures.faults.fired import hits_to_recover_from
from harness.measures.faults.work import (
    SecondTwin,
    Work,
    WorkCompared,
    break_before_closing,
    second_twin,
    work_compared,
)
from harness.measures.targets import run_with, whole_run
from harness.system.processes import exit_status
from harness.system.words import counted


@needs(run_with(ev.Healing), hits_to_recover_from)
def _every_worker_steps_again(history: History, faults: list[ev.Fault]) -> Finding:
    """The run finishes, and every worker that a fault hit later takes a good step."""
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


@needs(whole_run, hits_to_recover_from, work_compared, second_twin)
def _the_work_gets_done(
    history: History, faults: list[ev.Fault], work: WorkCompared | None, second: SecondTwin | None
) -> Finding:
    """The script ends well, after about as many steps and updates as a twin with no faults."""
    if ending := break_before_closing(history):
        evidence = [f"no good step after: {fault}" for fault in faults if not history.recovery(fault)][:10]
        if isinstance(ending, Failure):
            return failed(f"the run ended with {ending.summary}", *evidence, ending.detail, seconds=ending.t)
        return timed_out(ending, *evidence)
    if work is None:
        return passed("the run finished")
    summary = f"{_amount(work.own)}, where a twin with no faults did {_amount(work.whole)}"
    if work.is_enough:
        unseen = "" if work.whole.updates else "; no torch optimizer stepped, so only steps were compared"
        return passed(f"the work got done after {counted(len(faults), 'fault')}: {summary}{unseen}")
    if work.head_start:
        old = f"it read {work.head_start[0]}, old output that the twin lacks, and may have resumed from it"
        return inconclusive(f"it did {summary}; but {old}; set `scratch: true`, so that both start afresh")

    assert second
    if second.played_its_episodes and not work.lost:
        return passed(f"the work got done: {counted(work.own.episodes, 'episode')}, as in a twin with no faults")
    if second.ran_its_time and not work.lost:
        return passed(f"the work got done: it played for as long as a twin with no faults, and did {_amount(work.own)}")
    if second.varies:
        advice = "its amount of work varies, so give it a fixed one, or set budget.env_steps"
        return inconclusive(f"it did {summary}, and another {_amount(second.work)}; {advice}")
    evidence = [f"no good step after: {fault}" for fault in work.lost[:10]] or [f"after: {faults[0]}"]
    fault = (work.lost or faults)[0]
    opening = f"worker {fault.worker} never stepped again" if work.lost else "the work did not get done"
    return failed(f"{opening}: {summary}", *evidence, worker=fault.worker, seconds=fault.t)


def _amount(work: Work) -> str:
    return counted(work.steps, "step") + (f" and {counted(work.updates, 'update')}" if work.updates else "")


recovers = first_with_evidence(_every_worker_steps_again, _the_work_gets_done)
