"""Check a logger across a resume after which other metrics are reported, as when evaluation has begun."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from harness.conformance.log_check import check_logs
from harness.conformance.log_reader import read_logs
from harness.history.verdict import Finding, Verdict, failed, passed

Metrics = dict[str, float]
#: Opens a folder's logs as a run does, new or resumed, and gives the function that logs one step's metrics.
Logger = Callable[[Path], AbstractContextManager[Callable[[Metrics, int], object]]]

# As many metrics as before, so that a table keeps its width and no reader would stumble over a shift.
_BEFORE: list[Metrics] = [{"loss": 1.5, "reward": 2.5}, {"loss": 3.5, "reward": 4.5}]
_AFTER: list[Metrics] = [{"evaluation": 5.5, "loss": 6.5}, {"evaluation": 7.5, "loss": 8.5}]


def check_new_metrics(logger: Logger, folder: Path) -> Finding:
    folder.mkdir()
    _log(logger, folder, _BEFORE, first_step=1)
    before = read_logs(folder)
    _log(logger, folder, _AFTER, first_step=len(_BEFORE) + 1)
    whole = check_logs(folder, since=before, min_rows=len(_BEFORE) + len(_AFTER))
    if whole.verdict is not Verdict.PASS:
        return whole
    tables = {name: file.rows for name, file in read_logs(folder).files.items() if file.kind != "events"}
    for name, rows in tables.items():
        for number, (logged, row) in enumerate(zip(_BEFORE + _AFTER, rows, strict=False), 1):
            for metric, value in logged.items():
                if row.get(metric) != str(value):
                    found = f"{name} row {number} gives {row.get(metric, 'nothing')} for {metric!r}"
                    return failed(f"after a resume with other metrics, {found}, where {value} was logged")
    return passed(f"after a resume with other metrics, each value stood under its own name; {whole.reason}")


def _log(logger: Logger, folder: Path, rows: list[Metrics], first_step: int) -> None:
    with logger(folder) as write:
        for step, row in enumerate(rows, first_step):
            write(dict(row), step)
