from harness.checks.evidence import needs
from harness.checks.preempt.failures import failure
from harness.history.verdict import Finding, failed, passed
from harness.measures.preempt.logs import LogRows, log_rows
from harness.system.words import counted


@needs(log_rows)
def logs_kept(logs: LogRows) -> Finding:
    """No log is damaged, and each has the rows that it had at the save that the new life resumed from."""
    for clash in logs.clashes:
        advice = "so:     give each worker a file of its own, or open it in append mode"
        return failed(f"two writers share {clash.path}, and overwrite each other's rows", advice, seconds=clash.t)
    for damaged in logs.damaged:
        return failed(f"with no restart, {damaged.problems[0]}", *damaged.problems[1:], seconds=damaged.t)
    for loss in logs.losses:
        return failure(loss)
    kept = [f"{counted(rows, 'row')} of {name}" for name, rows in logs.kept.items() if rows]
    return passed(f"every row that was in a log at the save is whole and in its place: {', '.join(kept[:4])}")
