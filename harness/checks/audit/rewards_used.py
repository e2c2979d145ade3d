from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.reward_use import RewardUse, reward_use
from harness.system.words import counted


@needs(reward_use)
def rewards_used(use: RewardUse) -> Finding:
    """A changed reward changes the update."""
    if use.differing > 0:
        return passed("a changed reward changes the update")
    return accused(
        "no reward changes the update",
        changed="every reward, in sign and in size",
        reached=f"nothing: after {counted(use.gradients, 'gradient')}, every weight was the same",
        so="the reward never enters the loss, or only a part of it that is detached; follow it from env.step",
        update=use.line,
    )
