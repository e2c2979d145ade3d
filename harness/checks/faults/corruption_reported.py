from bisect import bisect_left
from collections import defaultdict

from faulty_envs.spec import FAMILY
from harness.checks.common import counted, hits, messages
from harness.checks.faults.fails_fast import CAUSES
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, not_applicable, passed


def corruption_reported(history: History) -> Finding:
    """Corrupt data is reported, and is not among the steps that reach the learner."""
    faults = [fault for fault in hits(history) if FAMILY[fault.kind] == "corrupt"]
    if not faults:
        return not_applicable("no data was corrupted")
    errors = [event.error for event in history.of(ev.Failed)]
    said = messages("\n".join([*errors, history.output]))
    reports = defaultdict(list)
    for report in history.of(ev.WorkerFailed):
        reports[report.worker].append(report)
    in_output = {kind for kind in {fault.kind for fault in faults} if CAUSES[kind].search(said)}
    for fault in faults:
        if _delivered(history, fault):
            return failed(f"corrupt data reached the learner: {fault}", worker=fault.worker, seconds=fault.t)
        own = reports[fault.worker]
        later = own[bisect_left(own, fault.t, key=lambda report: report.t) :]
        if fault.kind in in_output or any(CAUSES[fault.kind].search(messages(report.error)) for report in later):
            continue
        if not _overtaken(history, fault):
            how = "was not named by the error" if errors else "passed in silence"
            return failed(f"corrupt data {how}: {fault}", worker=fault.worker, seconds=fault.t)
    return passed(f"{counted(len(faults), 'corrupt value')}, none in silence")


def _delivered(history: History, fault: ev.Fault) -> bool:
    life = history.lives.get((fault.worker, fault.life))
    return fault.at == "step" and any(
        (sub_env, agent) == (fault.sub_env, fault.agent) and first <= fault.position < first + length
        for delivered in history.deliveries.get(life, [])
        for sub_env, agent, first, length in delivered.segments
    )


def _overtaken(history: History, fault: ev.Fault) -> bool:
    """Another fault ended the life, or the run, before the target could speak of this one."""
    life = history.lives.get((fault.worker, fault.life))
    if life is None:
        return False
    others = [other for other in hits(history) if other is not fault and other.kind != "stall"]
    if history.of(ev.Failed) and others:
        return True
    reported = {"steps"} & set(history.target.witnesses)
    used = any(delivered.t > fault.t for delivered in history.deliveries.get(life, []))
    went_on = any(step.t > fault.t and step.sub_env == fault.sub_env for step in life.stepped)
    cut_short = any(other.t >= fault.t and (other.worker, other.life) == (life.worker, fault.life) for other in others)
    driver_died = life.driver < len(history.of(ev.Started))
    return (cut_short or driver_died) and not (went_on and (used or not reported))
