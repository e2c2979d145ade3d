"""A check declares the events that it needs, and a target those that it gives. What does not apply follows."""

import functools
from collections.abc import Callable

from harness.history import events as ev
from harness.history.model import History
from harness.history.probe_events import ProcessEnded, Update
from harness.history.verdict import Finding, not_applicable

Check = Callable[[History], Finding]

_FROM_EVERY_TARGET = (ev.Fault, ev.Exited)
_FROM_A_DRIVER = (
    ev.Iteration,
    ev.Evaluated,
    ev.Healing,
    ev.Closing,
    ev.LogsRead,
    ev.SaverChecked,
    ev.Failed,
    ev.WorkerFailed,
)
_FROM_A_WITNESS: dict[ev.Witness, tuple[type[ev.Event], ...]] = {
    "callbacks": (ev.Callback,),
    "restorations": (ev.Restored,),
    "weights": (ev.Published,),
    "steps": (ev.Delivered, ev.Dropped),
    "resume": (ev.Saved, ev.Resumed),
    "probes": (Update, ProcessEnded),
}
_LACKS: dict[type[ev.Event], str] = {
    ev.Callback: "does not report a callback for recreated workers",
    ev.Published: "does not report which weights its workers use",
    ev.Delivered: "does not report delivered and dropped steps",
    ev.Healing: "has no heal phase",
    ev.Iteration: "has no iterations",
    Update: "does not show its updates",
}
_needed: dict[Check, tuple[type[ev.Event], ...]] = {}


def gives(history: History, event: type[ev.Event]) -> bool:
    target = history.target
    witnessed = (each for witness in target.witnesses for each in _FROM_A_WITNESS.get(witness, ()))
    if event is ev.Closing and history.of(ev.Closing):  # in a run of format 1, a driver closed a script too
        return True
    return event in (*_FROM_EVERY_TARGET, *(() if target.script else _FROM_A_DRIVER), *witnessed)


def needs(*events: type[ev.Event]) -> Callable[[Check], Check]:
    def declare(check: Check) -> Check:
        @functools.wraps(check)
        def guarded(history: History) -> Finding:
            for event in events:
                if not gives(history, event):
                    return not_applicable(f"the target {_LACKS.get(event, f'gives no {event.__name__} events')}")
            return check(history)

        _needed[guarded] = events
        return guarded

    return declare


def first_with_evidence(*forms: Check) -> Check:
    """One claim that different evidence can bear out. The first form whose events the target gives is used."""

    def check(history: History) -> Finding:
        usable = (form for form in forms if all(gives(history, event) for event in _needed[form]))
        return next(usable, forms[-1])(history)

    return check
