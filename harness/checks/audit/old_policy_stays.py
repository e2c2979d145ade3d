from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.audit_events import RatioSeen
from harness.history.verdict import Finding, passed
from harness.measures import tolerances
from harness.measures.audit.learning.same_policy import ratios_after_updates
from harness.system.words import counted


@needs(ratios_after_updates)
def old_policy_stays(ratios: list[RatioSeen]) -> Finding:
    """After an update, the old log-probabilities stay old, so a clipped ratio leaves 1."""
    stuck = [ratio for ratio in ratios if ratio.off <= tolerances.RATIO_ROUNDING]
    if not stuck:
        return passed(f"the old log-probabilities stayed old, over {counted(len(ratios), 'update')}")
    return accused(
        "the ratio is 1 for every sample, although the policy has moved since it acted",
        watched=f"{counted(len(ratios), 'later update')} on the same rollouts; it was so in {len(stuck)}",
        so="the clip holds nothing back; keep the log-probabilities from before the first update on a rollout",
        update=stuck[0].line,
    )
