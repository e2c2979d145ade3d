from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.preempt.repetition import episodes_replayed
from harness.measures.preempt.restarts import Restart


@needs(episodes_replayed)
def new_episodes(replayed: Restart | None) -> Finding:
    """Notes a resumed job whose episodes begin just as those of its first start did. It never fails."""
    if replayed:
        cause = "since it seeds its envs alike; add the step to the seed, or save the generators"
        note = f"{replayed}, it replays the episodes of its first start, {cause}"
        return passed("its episodes repeat, which is only noted", note=note)
    return passed("its episodes begin otherwise than those of its first start")
