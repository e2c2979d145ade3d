from harness.checks.audit.common import accused, unmeasured
from harness.checks.common import counted
from harness.history.audit_events import RewardsChanged
from harness.history.model import History
from harness.history.verdict import Finding, passed


def rewards_used(history: History) -> Finding:
    """A changed reward changes the update."""
    if not (changed := history.last(RewardsChanged)):
        return unmeasured(history, "gradients")
    if changed.noticed:
        return passed("a changed reward changes the update")
    return accused(
        "no reward changes the update",
        changed="every reward, in sign and in size",
        reached=f"nothing: after {counted(changed.calls, 'gradient')}, every weight was the same",
        so="the reward never enters the loss, or only a part of it that is detached; follow it from env.step",
        update=changed.line,
    )
