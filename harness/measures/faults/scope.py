"""Which runs a check is about. Each measure here gives the history as it is, or raises `NoSubject`."""

from harness.history import events as ev
from harness.history.model import History
from harness.measures import Measure, NoSubject
from harness.measures.targets import history_with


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
    return lambda history: history_with(event)(whole_run(history))


def training_with(event: type[ev.Event]) -> Measure[History]:
    """The same, for a run that is to train through its faults."""

    def training(history: History) -> History:
        if not run_to_recover(run_with(event)(history)).scenario.budget.env_steps:
            raise NoSubject("the scenario does not train")
        return history

    return training
