"""What an adapter stored, and what was left of it: its state across a resume, its logs and its saves."""

from harness.history import events as ev
from harness.history.model import History
from harness.measures import NoSubject
from harness.measures.targets import whole_run


def driver_kills(history: History) -> list[ev.Fault]:
    if not whole_run(history).scenario.kills_driver:
        raise NoSubject("the scenario does not kill the driver")
    return [fault for fault in history.of(ev.Fault) if fault.worker == 0]


def log_readings(history: History) -> list[ev.LogsRead]:
    if readings := history.of(ev.LogsRead):
        return readings
    raise NoSubject("logs are read only where the driver is killed or the scenario demands this check")


def logger_tried(history: History) -> ev.LoggerTried | ev.LoggerChecked:
    if tried := whole_run(history).last(ev.LoggerTried) or history.last(ev.LoggerChecked):
        return tried
    raise NoSubject("the target's logger was not tried")


def saver_tried(history: History) -> ev.SaverTried | ev.SaverChecked:
    if tried := whole_run(history).last(ev.SaverTried) or history.last(ev.SaverChecked):
        return tried
    if "saves_atomically" in history.scenario.expect.checks:
        raise NoSubject("the target offers no saver")
    raise NoSubject("the saver is tried only where the scenario demands this check")
