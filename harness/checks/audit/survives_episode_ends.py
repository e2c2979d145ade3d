from harness.checks.audit.common import accused
from harness.checks.common import counted
from harness.history.audit_events import CrashedAtEnd, EndPassed, EndsPlayed, Unmeasured
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed

_FLAGS = {"termination": "terminated=True", "truncation": "truncated=True, as a time limit does"}
_NAMES = {"termination": "`terminated`", "truncation": "`truncated`"}


def survives_episode_ends(history: History) -> Finding:
    """At both kinds of end, the script resets the env and goes on. Any that cannot be audited is explained here."""
    for crash in history.of(CrashedAtEnd):
        finding = accused(
            f"the script crashed at a {crash.end}, with {crash.error}",
            played=f"an episode that ends with {_FLAGS[crash.end]}",
            so="it will crash when the real env first ends so; a twin with no such end went on",
        )
        return failed(finding.reason, *finding.evidence, crash.output)
    if ignored := sorted(history.of(EndPassed), key=lambda event: event.end):
        flags = " and ".join(_NAMES[event.end] for event in ignored)
        return accused(
            f"the script ignores {flags}: it steps an env whose episode has ended, with no reset",
            played=f"an episode that ends with {_FLAGS[ignored[0].end]}",
            so="episodes run on past their end, where the env's steps mean nothing; reset on `terminated or truncated`",
            step=ignored[0].line,
        )
    if not (ends := history.last(EndsPlayed)):
        obstacle = history.last(Unmeasured) or Unmeasured(scope="all", reason="the audit stored no evidence for it")
        return inconclusive(obstacle.reason, *filter(None, [obstacle.detail]))
    if not ends.terminations + ends.truncations:
        return inconclusive("the script played no episode to its end")
    return passed(
        f"it went on after {counted(ends.terminations, 'termination')} and {counted(ends.truncations, 'truncation')}"
    )
