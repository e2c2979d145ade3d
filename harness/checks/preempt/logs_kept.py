from harness.checks.evidence import needs
from harness.checks.preempt.failures import failure
from harness.history.verdict import Finding, failed, passed
from harness.measures.preempt.logs import LogRows, RowsLost, RowsUnflushed, log_rows
from harness.measures.preempt.losses import Loss
from harness.system.words import counted

_ADVICE: dict[type[Loss], str] = {
    RowsLost: 'on a resume, append to the log or start another; do not open it with "w"',
    RowsUnflushed: "flush the log before each save",
}


@needs(log_rows)
def logs_kept(logs: LogRows) -> Finding:
    """No log is damaged, and each has the rows that it had at the save that the new life resumed from."""
    for clash in logs.clashes:
        advice = "so:     give each worker a file of its own, or open it in append mode"
        return failed(f"two writers share {clash.path}, and overwrite each other's rows", advice, seconds=clash.t)
    for damaged in logs.damaged:
        return failed(f"with no restart, {damaged.problems[0]}", *damaged.problems[1:], seconds=damaged.t)
    for loss in logs.losses:
        return failure(loss, _ADVICE.get(type(loss)))
    kept = [f"{counted(rows, 'row')} of {name}" for name, rows in logs.kept.items() if rows]
    return passed(f"every row that was in a log at the save is whole and in its place: {', '.join(kept[:4])}")
