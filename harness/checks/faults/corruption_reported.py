from bisect import bisect_left

from harness.checks.common import acted_on_corruption, counted, hits
from harness.checks.faults.reports import said_of
from harness.history import events as ev
from harness.history import twins
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed
from harness.measures.endings import failure
from harness.measures.targets import gives


def corruption_reported(history: History) -> Finding:
    """Corrupt data is reported. It is not among the steps that reach the learner, nor sent back as an action."""
    faults = twins.corruptions(history)
    if not faults:
        return not_applicable("no data was corrupted")
    for fault in faults:
        if _delivered(history, fault):
            return failed(f"corrupt data reached the learner: {fault}", worker=fault.worker, seconds=fault.t)
    if acted := acted_on_corruption(history):
        return acted
    typed = _TypedReports(history)
    unreported = [fault for fault in faults if not typed.cover(fault) and not _overtaken(history, fault)]
    # One report serves for all the values of a kind, since a warning is often given only once.
    first_of_kind = {fault.kind: fault for fault in reversed(unreported)}
    reports: list[str] = []
    undecided: list[str] = []
    for fault in reversed(first_of_kind.values()):
        said = said_of(history, fault)
        if said.reports:
            reports.append(f"{fault.kind}: {said.reports[0][:200]}")
        elif said.undecided:
            undecided += said.undecided
        else:
            how = "was not named by the error" if failure(history) else "passed in silence"
            return failed(f"corrupt data {how}: {fault}", *said.dismissed[:5], worker=fault.worker, seconds=fault.t)
    if undecided:
        return inconclusive(undecided[0])
    unseen = "" if gives(history, ev.Delivered) else "; the target does not show which steps it learnt from"
    return passed(f"{counted(len(faults), 'corrupt value')}, none in silence{unseen}", *reports)


class _TypedReports:
    """What an adapter recorded or raised. A report belongs to the last fault before it."""

    def __init__(self, history: History) -> None:
        self._covered: set[int] = set()
        blows = [fault for fault in hits(history) if not fault.nature.passes]
        by_worker: dict[int, list[ev.Fault]] = {}
        for fault in blows:
            by_worker.setdefault(fault.worker, []).append(fault)
        for report in history.of(ev.WorkerFailed):
            own = by_worker.get(report.worker, [])
            last = bisect_left(own, report.t, key=lambda fault: fault.t) - 1
            # Several values may be corrupted before the worker gets to speak, and it may speak late.
            while last >= 0 and id(own[last]) not in self._covered:
                self._covered.add(id(own[last]))
                if not own[last].nature.spoil:
                    break
                last -= 1
        ended = failure(history)
        if ended and ended.report and all(fault.nature.spoil for fault in blows):
            self._covered.update(id(fault) for fault in blows if fault.t <= ended.t)

    def cover(self, fault: ev.Fault) -> bool:
        return id(fault) in self._covered


def _delivered(history: History, fault: ev.Fault) -> bool:
    deliveries = history.deliveries.get(history.lives.get((fault.worker, fault.life)), [])
    # An env may give infinities of its own, so these count only in a life that had none before the fault.
    not_finite = next((delivered for delivered in deliveries if not delivered.finite), None)
    if not_finite and not_finite.t > fault.t:
        return True
    return fault.at == "step" and any(
        (sub_env, agent) == (fault.sub_env, fault.agent) and first <= fault.position < first + length
        for delivered in deliveries
        for sub_env, agent, first, length in delivered.segments
    )


def _overtaken(history: History, fault: ev.Fault) -> bool:
    """Another fault ended the life, or the run, before the target could speak of this one."""
    life = history.lives.get((fault.worker, fault.life))
    if life is None:
        return False
    went_on = any(step.t > fault.t and step.sub_env == fault.sub_env for step in life.stepped)
    others = [other for other in hits(history) if other is not fault and not other.nature.passes]
    if not gives(history, ev.WorkerFailed):  # output cannot be tied to one of several corrupt values
        others = [other for other in others if not other.nature.spoil]
    if failure(history) and others and not went_on:
        return True
    reported = {"steps"} & set(history.target.witnesses)
    used = any(delivered.t > fault.t for delivered in history.deliveries.get(life, []))
    cut_short = any(other.t >= fault.t and (other.worker, other.life) == (life.worker, fault.life) for other in others)
    driver_died = life.driver < len(history.of(ev.Started))
    return (cut_short or driver_died) and not (went_on and (used or not reported))
