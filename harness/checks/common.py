"""Wording that several checks share."""

from harness.history import events as ev
from harness.history.model import Life
from harness.history.probe_events import NotFinite
from harness.history.verdict import Finding, failed

_PHASES = {
    "run": "the run passed budget.seconds, or the time that pytest-timeout left it",
    "heal": "the heal phase passed budget.heal_seconds",
    "fail": "no error came within budget.fail_seconds of the fault",
    "close": "closing passed budget.close_seconds",
}


def timed_out(event: ev.TimedOut, *evidence: str) -> Finding:
    reason = f"timed out: {_PHASES[event.phase]} ({event.seconds:g} s)"
    return failed(reason, *evidence, "every process's stack is in stacks.txt", seconds=event.t)


def acted_on(action: NotFinite, corruption: ev.Fault) -> Finding:
    reason = f"corrupt data was acted on: worker {action.worker} was sent an action that is not finite"
    advice = "test the data before the policy or the learner gets it"
    return failed(reason, f"after: {corruption}", advice, worker=action.worker, seconds=action.t)


def ended_by(life: Life | None) -> tuple[str, ...]:
    return (f"after: {life.faults[-1]}",) if life and life.faults else ()
