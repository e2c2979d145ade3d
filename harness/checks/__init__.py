"""Pure checks, one to a file and a folder for each trial: what its measures give -> Finding."""

from collections.abc import Mapping

from msgspec.structs import replace

from harness.checks import audit, compare, faults, interference, preempt
from harness.checks.evidence import Check
from harness.history import twins
from harness.history.events import Ended
from harness.history.file_events import ProbeFailed
from harness.history.model import History, MissingTwin, StoppedTwin
from harness.history.verdict import Finding, Verdict, inconclusive
from harness.measures.interference import obstacle, refusals

BY_TRIAL: dict[str, Mapping[str, Check]] = {
    "faults": faults.CHECKS,
    "audit": audit.CHECKS,
    "preempt": preempt.CHECKS,
    "compare": compare.CHECKS,
}


def check_all(history: History) -> list[Finding]:
    checks = BY_TRIAL[history.scenario.trial]
    if not history.of(Ended):
        return none_can_tell(history, "the history has no end: the run is still going, or the harness was interrupted")
    if cause := obstacle(history):
        frames = cause.frames if isinstance(cause, ProbeFailed) else ()
        return none_can_tell(history, str(cause), *frames)
    findings = [_judge(name, check, history).named(name) for name, check in checks.items()]
    refused = refusals(history)
    return [interference.in_view_of(refused, history, finding) for finding in findings]


def none_can_tell(history: History, reason: str, *evidence: str) -> list[Finding]:
    return [inconclusive(reason, *evidence).named(name) for name in BY_TRIAL[history.scenario.trial]]


def _judge(name: str, check: Check, history: History) -> Finding:
    expect = history.scenario.expect
    try:
        finding = check(history)
    except MissingTwin as missing:
        why = "none was stored" if history.scenario.twin else "this run was made without twins"
        return inconclusive(f"evidence is missing: it needs {twins.describe(missing.role)}, and {why}")
    except StoppedTwin as stopped:
        return inconclusive(f"evidence is missing: in a twin, {stopped}")
    if finding.verdict is Verdict.NOT_APPLICABLE and name in expect.checks:
        return inconclusive(f"the scenario demands this check, but {finding.reason}")
    if finding.verdict is Verdict.FAIL and name in expect.allow:
        return replace(finding, verdict=Verdict.PASS, reason=f"allowed: {finding.reason}", allowed=True)
    return finding
