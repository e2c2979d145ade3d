from harness.checks.common import counted
from harness.history.events import Iteration, LoggerChecked, LogsRead
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed


def logs_kept(history: History) -> Finding:
    """Every log has a row for every iteration, and no row is lost or changed by a kill or a resume."""
    if checked := history.last(LoggerChecked):
        return checked.finding
    readings = history.of(LogsRead)
    if not readings:
        return not_applicable("logs are read only where the driver is killed or the scenario demands this check")
    for reading in readings:
        iterations = sum(iteration.t <= reading.t for iteration in history.of(Iteration))
        if reading.problems and iterations:
            return failed(*reading.problems, seconds=reading.t)
        for name, rows in reading.rows.items():
            if rows < iterations:
                reason = f"{name} has {counted(rows, 'row')} after {counted(iterations, 'iteration')}"
                return failed(reason, seconds=reading.t)
    if not readings[-1].rows:
        return inconclusive("no write was seen: the target left no JSONL, CSV or event file")
    return passed(f"{counted(len(readings[-1].rows), 'log')} kept a row for each of {counted(iterations, 'iteration')}")
