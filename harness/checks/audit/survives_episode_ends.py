from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.audit.episode_ends import EndsMet, crash_or_ends_met
from harness.measures.audit.live import Crash
from harness.system.words import counted

_FLAGS = {"termination": "terminated=True", "truncation": "truncated=True, as a time limit does"}
_NAMES = {"termination": "`terminated`", "truncation": "`truncated`"}


@needs(crash_or_ends_met)
def survives_episode_ends(ends: Crash | EndsMet) -> Finding:
    """At both kinds of end, the script resets the env and goes on. Any that cannot be audited is explained here."""
    if isinstance(ends, Crash):
        finding = accused(
            f"the script crashed at a {ends.end}, with {ends.error}",
            played=f"an episode that ends with {_FLAGS[ends.end]}",
            so="it will crash when the real env first ends so; a twin with no such end went on",
        )
        return failed(finding.reason, *finding.evidence, ends.output)
    if ignored := ends.ignored:
        flags = " and ".join(_NAMES[event.end] for event in ignored)
        return accused(
            f"the script ignores {flags}: it steps an env whose episode has ended, with no reset",
            played=f"an episode that ends with {_FLAGS[ignored[0].end]}",
            so="episodes run on past their end, where the env's steps mean nothing; reset on `terminated or truncated`",
            step=ignored[0].line,
        )
    if not ends.terminations + ends.truncations:
        return inconclusive("the script played no episode to its end")
    return passed(
        f"it went on after {counted(ends.terminations, 'termination')} and {counted(ends.truncations, 'truncation')}"
    )
