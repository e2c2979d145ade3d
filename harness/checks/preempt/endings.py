"""How a life ended, and why a trial may have nothing to judge."""

from harness.checks.preempt.restarts import restarts_of
from harness.history.events import TimedOut
from harness.history.model import History
from harness.history.preempt_lives import ScriptLife
from harness.history.probe_events import ProcessEnded, ScriptBegan
from harness.history.verdict import Finding, inconclusive
from harness.system.processes import exit_status


def crash_of(life: ScriptLife) -> str | None:
    """As in "ended with EOFError", if it did not end well by itself."""
    errors = [ended.errors[0] for ended in life.of(ProcessEnded) if ended.top and ended.errors]
    if life.end is None or (life.end.how == "exited" and not life.end.code):
        return None
    if errors:
        return f"ended with {str(errors[-1]).splitlines()[0][:300]}"
    return exit_status(life.end.code) if life.end.how == "exited" else None


def nothing_to_judge(history: History) -> Finding:
    """For a check that found no life that resumed."""
    restarts = restarts_of(history)
    if history.of(TimedOut) or not restarts.lives:
        return inconclusive("the trial ran out of time before a life had resumed")
    if restarts.all:
        return inconclusive("no life resumed after a fault between saves, so there is nothing to compare")
    first = restarts.lives[0]
    if crash := crash_of(first):
        return inconclusive(f"the script {crash} before any fault", history.output.tail(2000))
    if not history.of(ScriptBegan):
        return inconclusive("the probes never attached; the command must start a Python with no -I, -E or -S")
    if not first.updates:
        return inconclusive("no step of a torch optimizer was seen, so there are no weights to follow")
    return inconclusive("no fault fired, so there was no second life")
