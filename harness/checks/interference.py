"""Where the harness itself got in a script's way, the script is not to blame for what followed."""

from harness.history import events as ev
from harness.history.file_events import ConnectionStopped
from harness.history.model import History
from harness.history.verdict import Finding, Verdict, inconclusive
from harness.measures.endings import failure
from harness.measures.interference import any_run_broke_off

# An audit's other checks rest on gradients that the script went on to take.
_AUDIT_CHECKS_OF_A_CRASH = ("survives_episode_ends",)


def in_view_of(refused: list[ConnectionStopped], history: History, finding: Finding) -> Finding:
    """The finding, unless a refused connection may have caused it."""
    if not refused or finding.verdict not in (Verdict.FAIL, Verdict.INCONCLUSIVE):
        return finding
    if finding.verdict is Verdict.FAIL and _has_another_cause(history, finding):
        return finding
    if finding.verdict is Verdict.INCONCLUSIVE and not any_run_broke_off(history):
        return finding
    seen = f"what followed: {finding.reason}"
    return inconclusive(str(refused[0]), *map(str, refused[1:]), seen, *finding.evidence).named(finding.name)


def _has_another_cause(history: History, finding: Finding) -> bool:
    if history.scenario.trial == "audit":
        return finding.name not in _AUDIT_CHECKS_OF_A_CRASH
    if history.scenario.trial == "compare":
        return not any_run_broke_off(history)
    ending = failure(history) if history.scenario.trial == "faults" else None
    if not ending or not any(error.injected for error in ending.errors):
        return False
    # It died of our fault, and tried no connection in dealing with that.
    last_fault = history.last(ev.Fault)
    return last_fault is not None and all(refusal.t < last_fault.t for refusal in history.of(ConnectionStopped))
