"""What became of each corrupt value: was it used, and was it reported?"""

from bisect import bisect_left

from harness.history import events as ev
from harness.history import twins
from harness.history.model import History, grouped
from harness.history.probe_events import NotFinite
from harness.measures import NoSubject
from harness.measures.endings import failure
from harness.measures.faults.fired import blows
from harness.measures.faults.reports import Said, said_of
from harness.measures.targets import gives, whole_run


def corrupt_values(history: History) -> list[ev.Fault]:
    if faults := twins.corruptions(whole_run(history)):
        return faults
    raise NoSubject("no data was corrupted")


def delivered_corruption(history: History) -> ev.Fault | None:
    """The first corrupt value that reached the learner."""
    return next((fault for fault in twins.corruptions(history) if _delivered(history, fault)), None)


def action_after_corruption(history: History) -> tuple[NotFinite, ev.Fault] | None:
    """The first NaN or infinite action that an env carried out, with the last corrupt value before it."""
    actions = [value for value in history.of(NotFinite) if value.what == "action" and value.taken]
    # A script that sent such an action before any fault has a use for them.
    causes = [fault for fault in twins.corruptions(history) if actions and fault.t < actions[0].t]
    return (actions[0], causes[-1]) if causes else None


def said_of_each_kind(history: History) -> list[tuple[ev.Fault, Said]]:
    """Of the values that no event reports. It stops as soon as the run has failed, whatever else it said."""
    faults = corrupt_values(history)
    if delivered_corruption(history) or action_after_corruption(history):
        return []
    reported = _reported_by_events(history)
    unreported = [fault for fault in faults if id(fault) not in reported and not _overtaken(history, fault)]
    # One report serves for all the values of a kind, since a warning is often given only once.
    first_of_kind = {fault.kind: fault for fault in reversed(unreported)}
    found = []
    for fault in reversed(first_of_kind.values()):
        said = said_of(history, fault)
        found.append((fault, said))
        if not said.reports and not said.undecided:
            break
    return found


def _reported_by_events(history: History) -> set[int]:
    """The ids of the faults that an adapter recorded or raised. A report belongs to the last fault before it."""
    covered: set[int] = set()
    faults = blows(history)
    by_worker = grouped(faults, lambda fault: fault.worker)
    for report in history.of(ev.WorkerFailed):
        own = by_worker.get(report.worker, [])
        last = bisect_left(own, report.t, key=lambda fault: fault.t) - 1
        # Several values may be corrupted before the worker gets to speak, and it may speak late.
        while last >= 0 and id(own[last]) not in covered:
            covered.add(id(own[last]))
            if not own[last].nature.spoil:
                break
            last -= 1
    ended = failure(history)
    if ended and ended.report and all(fault.nature.spoil for fault in faults):
        covered.update(id(fault) for fault in faults if fault.t <= ended.t)
    return covered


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
    others = [other for other in blows(history) if other is not fault]
    if not gives(history, ev.WorkerFailed):  # output cannot be tied to one of several corrupt values
        others = [other for other in others if not other.nature.spoil]
    if failure(history) and others and not went_on:
        return True
    reported = "steps" in history.target.witnesses
    used = any(delivered.t > fault.t for delivered in history.deliveries.get(life, []))
    cut_short = any(other.t >= fault.t and (other.worker, other.life) == (life.worker, fault.life) for other in others)
    driver_died = life.driver < len(history.of(ev.Started))
    return (cut_short or driver_died) and not (went_on and (used or not reported))
