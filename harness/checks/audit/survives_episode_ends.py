from harness.checks.audit.common import accused
from harness.checks.common import counted
from harness.history.audit_events import CrashedAtEnd, EndsPlayed, Unmeasured
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed

_FLAGS = {"termination": "terminated=True", "truncation": "truncated=True, as a time limit does"}


def survives_episode_ends(history: History) -> Finding:
    """The script goes on after a termination and after a truncation. Any that cannot be audited is explained here."""
    for crash in history.of(CrashedAtEnd):
        finding = accused(
            f"the script crashed at a {crash.end}, with {crash.error}",
            played=f"an episode that ends with {_FLAGS[crash.end]}",
            so="it will crash when the real env first ends so; a twin with no such end went on",
        )
        return failed(finding.reason, *finding.evidence, crash.output)
    if not (ends := history.last(EndsPlayed)):
        obstacle = history.last(Unmeasured) or Unmeasured(scope="all", reason="the audit stored no evidence for it")
        return inconclusive(obstacle.reason, *filter(None, [obstacle.detail]))
    if not ends.terminations + ends.truncations:
        return inconclusive("the script played no episode to its end")
    return passed(
        f"it went on after {counted(ends.terminations, 'termination')} and {counted(ends.truncations, 'truncation')}"
    )
