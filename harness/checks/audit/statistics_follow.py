from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.audit_events import StatisticsCompared
from harness.history.verdict import Finding, passed
from harness.measures.audit.learning.targets import target_statistics


@needs(target_statistics)
def statistics_follow(compared: list[StatisticsCompared]) -> Finding:
    """A target network follows in its running statistics too, or keeps its own."""
    if network := max((each for each in compared if each.stale), key=lambda each: len(each.stale), default=None):
        return accused(
            "a target network follows in its weights, but keeps its first running statistics",
            stale=f"{', '.join(network.stale[:4])}, used at {network.line}",
            so="it normalises otherwise than its source; copy buffers() as well as parameters()",
        )
    return passed("the target network's running statistics move too")
