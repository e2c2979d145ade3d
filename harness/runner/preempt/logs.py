"""Follow a script's logs through one life."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import isclose
from pathlib import Path, PurePosixPath

from faulty_envs.probes.file_names import row_format
from faulty_envs.probes.logs import is_text
from harness.conformance.log_check import flaws
from harness.conformance.log_reader import LogFile, LogSnapshot, Row, read_log
from harness.history.preempt_events import Log, LogsCompared, LogsCounted
from harness.measures import tolerances
from harness.runner.preempt.outputs import LifeOutputs

_LARGEST_TO_GUESS = 20 * 2**20


class Logs:
    def __init__(self, outputs: LifeOutputs) -> None:
        self._outputs = outputs
        self._began = int(time.time())
        self._guessed: set[str] = set()  # JSON lines under another suffix
        self._tables: set[str] = set()  # files that a life rewrites as it goes, which are no logs
        self._at_start: dict[str, LogFile] = {}
        self._sizes: dict[str, int] = {}
        self._at_last_save: dict[str, LogFile] = {}

    def begin_a_life(self) -> None:
        self._at_start, self._at_last_save = self._read(), {}
        self._sizes = {name: self._outputs.path_of(name).stat().st_size for name in self._at_start}

    def count(self) -> LogsCounted:
        now = self._read()
        for name, before in self._at_last_save.items():
            if name in now and _kept(before, now[name]) < len(before.rows) and not now[name].damage:
                self._tables.add(name)
        self._at_last_save = now
        return LogsCounted(rows={name: len(file.rows) for name, file in now.items() if name not in self._tables})

    def compare(self) -> LogsCompared:
        now = self._read()
        logs = {name: Log(rows=len(file.rows)) for name, file in now.items()}
        for name, before in self._at_start.items():
            log = logs.setdefault(name, Log())
            log.had, log.size = len(before.rows), self._sizes[name]
            # Rows may have moved, as when a start renames the old log.
            log.kept = max((_kept(before, file) for file in now.values() if file.kind == before.kind), default=0)
        logs = {name: log for name, log in logs.items() if name not in self._tables}
        return LogsCompared(logs=logs, problems=[*flaws(LogSnapshot(now)), *_late_columns(now, self._began)])

    def _read(self) -> dict[str, LogFile]:
        logs = {}
        for name, path in sorted(self._outputs.files().items()):
            if name not in self._tables and (log := self._read_one(name, path)):
                logs[name] = log
        return logs

    def _read_one(self, name: str, path: Path) -> LogFile | None:
        if kind := row_format(path.name):
            log = read_log(path, kind, guess_header=True)
            is_a_document = path.suffix == ".json" and not log.rows  # such as a `result.json` of many lines
            return None if is_a_document else log
        with suppress(OSError):
            if path.stat().st_size <= _LARGEST_TO_GUESS and is_text(path):
                log = read_log(path, "json")
                if name in self._guessed or (len(log.rows) > 1 and not log.damage):
                    self._guessed.add(name)
                    return replace(log, damage=None)  # it may well hold other lines
        return None


def _kept(before: LogFile, now: LogFile) -> int:
    """How many of the first rows are the same. A row may gain columns."""
    for index, (old, new) in enumerate(zip(before.rows, now.rows, strict=False)):
        if not all(_is_same(cell, new.get(column)) for column, cell in old.items()):
            return index
    return min(len(before.rows), len(now.rows))


def _is_same(old: str, new: str | None) -> bool:
    """A table that is read and written again may spell its numbers anew."""
    if old == new:
        return True
    with suppress(ValueError):
        is_near = isclose(float(old), float(new or "nan"), rel_tol=tolerances.LOG_CELL_ROUNDING)
        return is_near or (old == "nan" and new is None)
    return False


def _late_columns(logs: dict[str, LogFile], began: int) -> Iterator[str]:
    """A table that began as the equal of a JSON log beside it, and lacks a metric that came later."""
    tables = {name: log for name, log in logs.items() if log.kind == "csv" and log.rows}
    for other, witness in logs.items():
        for name, table in tables.items():
            if witness.kind != "json" or not witness.rows or PurePosixPath(name).parent != PurePosixPath(other).parent:
                continue
            first = _metrics(witness.rows[0], began)
            if not first or not all(_is_same(cell, table.rows[0].get(key)) for key, cell in first.items()):
                continue
            columns = {column for row in table.rows for column in row}
            # The table's last row may be yet to come.
            for number, row in enumerate(witness.rows[: len(table.rows)], 1):
                if missing := sorted(_metrics(row, began).keys() - columns):
                    yield f"{name} never has the column {missing[0]!r}, which {other} has from row {number} on"
                    break


def _metrics(row: Row, began: int) -> Row:
    """Its numbers, but for time stamps: those that are a moment of this trial, in seconds or milliseconds."""
    numbers = {key: cell for key, cell in row.items() if re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d+)?", cell)}
    now = time.time() + 1  # a stamp may be rounded up
    stamps = {key for key, cell in numbers.items() for unit in (1, 1000) if began <= float(cell) / unit <= now}
    return {key: cell for key, cell in numbers.items() if key not in stamps}
