"""Which events each kind of target gives, and so which runs a check is about.

Each measure here gives the history as it is, or raises `NoSubject`.
"""

from harness.history import events as ev
from harness.history.model import History
from harness.history.probe_events import ProcessEnded, Update
from harness.measures import Measure, NoSubject

_FROM_EVERY_TARGET = (ev.Fault, ev.Exited)
_FROM_A_DRIVER = (
    ev.Iteration,
    ev.Evaluated,
    ev.Healing,
    ev.Closing,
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


def gives(history: History, event: type[ev.Event]) -> bool:
    target = history.target
    witnessed = (each for witness in target.witnesses for each in _FROM_A_WITNESS.get(witness, ()))
    if event is ev.Closing and history.of(ev.Closing):  # in a run of format 1, a driver closed a script too
        return True
    return event in (*_FROM_EVERY_TARGET, *(() if target.script else _FROM_A_DRIVER), *witnessed)


def any_run(history: History) -> History:
    return history


def whole_run(history: History) -> History:
    if any(fault.nature.orphans for fault in history.of(ev.Fault)):
        raise NoSubject("the harness killed the driver, to see what it leaves behind")
    return history


def run_to_recover(history: History) -> History:
    if whole_run(history).scenario.expect.outcome != "recovers":
        raise NoSubject("the scenario expects the run to fail")
    return history


def run_with(event: type[ev.Event]) -> Measure[History]:
    """A whole run of a target that gives such events."""

    def given(history: History) -> History:
        if not gives(whole_run(history), event):
            raise NoSubject(f"the target {_LACKS.get(event, f'gives no {event.__name__} events')}")
        return history

    return given


def training_with(event: type[ev.Event]) -> Measure[History]:
    """The same, for a run that is to train through its faults."""

    def training(history: History) -> History:
        if not run_to_recover(run_with(event)(history)).scenario.budget.env_steps:
            raise NoSubject("the scenario does not train")
        return history

    return training
