from harness.checks.common import counted
from harness.checks.preempt.endings import nothing_to_judge
from harness.checks.preempt.restarts import Flaw, Restart, restarts_of
from harness.history.model import History
from harness.history.preempt_events import Log, LogClash, LogsCompared, LogsCounted
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed


def logs_kept(history: History) -> Finding:
    """No log is damaged, and each has the rows that it had at the save that the new life resumed from."""
    restarts = restarts_of(history)
    compared = history.of(LogsCompared)
    names = {name for each in compared for name in each.logs}
    # A log whose rows are overwritten looks, from then on, like a table that the script rewrites.
    ever_logs = names | {name for count in history.of(LogsCounted) for name in count.rows}
    for clash in history.of(LogClash):
        if clash.path in ever_logs:
            advice = "so:     give each worker a file of its own, or open it in append mode"
            return failed(f"two writers share {clash.path}, and overwrite each other's rows", advice, seconds=clash.t)
    for life in restarts.lives:
        for each in life.of(LogsCompared) if life.cut is None else ():
            if each.problems:
                return failed(f"with no restart, {each.problems[0]}", *each.problems[1:], seconds=each.t)
    if not names and restarts.all:
        return not_applicable("the script wrote no CSV, JSON-lines or TensorBoard log")
    resumed = [restart for restart in restarts.all if restart.resumed]
    for restart in resumed:
        if flaw := _flaw(restart):
            return restart.finding(flaw)
    if not resumed:
        return nothing_to_judge(history)
    owed = max(map(_rows_owed, resumed), key=lambda rows: sum(rows.values()))
    if not any(owed.values()):
        return inconclusive(f"{min(names)} had no rows at any save, so none could be seen to be kept; flush it sooner")
    kept = ", ".join(f"{counted(rows, 'row')} of {name}" for name, rows in list(owed.items())[:4] if rows)
    return passed(f"every row that was in a log at the save is whole and in its place: {kept}")


def _logs(restart: Restart) -> LogsCompared:
    return next(iter(restart.life.of(LogsCompared)), LogsCompared(logs={}))


def _rows_owed(restart: Restart) -> dict[str, int]:
    """Later rows are of steps that are repeated, so the script may drop them."""
    save, origin = restart.resumed_save, restart.resumed
    if save is None or origin is None:
        return {}
    counts = next((count for count in origin.past.life.of(LogsCounted) if count.t >= save.began), None)
    rows = counts.rows if counts else {}
    return {name: min(rows.get(name, 0), log.had) for name, log in _logs(restart).logs.items()}


def _flaw(restart: Restart) -> Flaw | None:
    compared = _logs(restart)
    for name, owed in _rows_owed(restart).items():
        if (kept := compared.logs[name].kept) < owed:
            reason = f"{restart}, {name} lost rows: it had {owed:,} at the save, and {kept:,} of those are left"
            return Flaw(reason, ('so:     on a resume, append to the log or start another; do not open it with "w"',))
    if compared.problems:
        return Flaw(f"{restart}, {compared.problems[0]}", tuple(compared.problems[1:]))
    save = restart.resumed_save
    # A script may flush right after it has saved, so a fault within the save shows nothing.
    for name, size in save.stages[0].unflushed.items() if save and not restart.hit_save else ():
        log = compared.logs.get(name, Log(size=size))
        if log.size < size:
            reason = (
                f"{restart}, {name} lost rows from before the save: {size - log.size:,} bytes were still in a buffer"
            )
            return Flaw(reason, ("so:     flush the log before each save",))
    return None
