from harness.checks.common import ended_by
from harness.checks.evidence import needs
from harness.history.events import Delivered
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.faults.steps import StepAccount, step_accounts
from harness.measures.targets import training_with


@needs(training_with(Delivered), step_accounts)
def steps_add_up(history: History, accounts: list[StepAccount]) -> Finding:
    """In each life, the steps that the envs produced are those delivered plus those dropped."""
    for stray in history.deliveries.get(None, []):
        reason = f"steps were delivered from process {stray.pid}, which was never worker {stray.worker}"
        return failed(reason, worker=stray.worker, seconds=stray.t)
    for life, produced, delivered, dropped in accounts:
        if produced != delivered + dropped:
            reason = f"{life} produced {produced:,} steps, but {delivered:,} were delivered and {dropped:,} dropped"
            return failed(reason, *ended_by(life), worker=life.worker, seconds=life.last_seen)
    total, dropped = sum(each.produced for each in accounts), sum(each.dropped for each in accounts)
    if not total:
        return inconclusive("no life left a final count of its steps")
    uncounted = len(history.lives) - len(accounts)
    unseen = f"; {uncounted:,} of {len(history.lives):,} lives left no final count" if uncounted else ""
    return passed(f"{total:,} steps produced = {total - dropped:,} delivered + {dropped:,} dropped{unseen}")
