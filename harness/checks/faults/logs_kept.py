from harness.checks.evidence import first_with_evidence, needs
from harness.history.events import Iteration, LoggerChecked, LoggerTried, LogsRead
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.faults.stored import log_readings, logger_tried
from harness.measures.targets import whole_run
from harness.system.words import counted


@needs(logger_tried)
def _with_new_metrics(tried: LoggerTried | LoggerChecked) -> Finding:
    """After a resume with other metrics, every row is there, and each value stands under its own name."""
    if isinstance(tried, LoggerChecked):
        return tried.finding
    wanted = len(tried.logged)
    short = [f"{name} has only {rows} of {wanted} rows" for name, rows in tried.rows.items() if rows < wanted]
    if tried.problems or short:
        return failed(*tried.problems, *short)
    if not tried.rows:
        return inconclusive("no write was seen: the logger left no JSONL, CSV or event file")
    for name, table in tried.tables.items():
        for number, (logged, row) in enumerate(zip(tried.logged, table, strict=False), 1):
            for metric, value in logged.items():
                if row.get(metric) != str(value):
                    found = f"{name} row {number} gives {row.get(metric, 'nothing')} for {metric!r}"
                    return failed(f"after a resume with other metrics, {found}, where {value} was logged")
    return passed(f"after a resume with other metrics, each value stood under its own name in {', '.join(tried.rows)}")


@needs(whole_run, log_readings)
def _through_the_run(history: History, readings: list[LogsRead]) -> Finding:
    """Every log has a row for every iteration, and no row is lost or changed by a kill or a resume."""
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


logs_kept = first_with_evidence(_with_new_metrics, _through_the_run)
