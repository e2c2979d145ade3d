"""Try a logger across a resume after which other metrics are reported, as when evaluation has begun."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from harness.conformance.log_check import flaws
from harness.conformance.log_reader import read_logs
from harness.history.events import LoggerTried

Metrics = dict[str, float]
#: Opens a folder's logs as a run does, new or resumed, and gives the function that logs one step's metrics.
Logger = Callable[[Path], AbstractContextManager[Callable[[Metrics, int], object]]]

# As many metrics as before, so that a table keeps its width and no reader would stumble over a shift.
_BEFORE: list[Metrics] = [{"loss": 1.5, "reward": 2.5}, {"loss": 3.5, "reward": 4.5}]
_AFTER: list[Metrics] = [{"evaluation": 5.5, "loss": 6.5}, {"evaluation": 7.5, "loss": 8.5}]


def try_new_metrics(logger: Logger, folder: Path) -> LoggerTried:
    folder.mkdir()
    _log(logger, folder, _BEFORE, first_step=1)
    before = read_logs(folder)
    _log(logger, folder, _AFTER, first_step=len(_BEFORE) + 1)
    after = read_logs(folder)
    tables = {name: file.rows for name, file in after.files.items() if file.kind != "events"}
    return LoggerTried(logged=_BEFORE + _AFTER, rows=after.counts, tables=tables, problems=tuple(flaws(after, before)))


def _log(logger: Logger, folder: Path, rows: list[Metrics], first_step: int) -> None:
    with logger(folder) as write:
        for step, row in enumerate(rows, first_step):
            write(dict(row), step)
