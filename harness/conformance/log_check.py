"""Check that a folder's logs have rows, are whole, and have lost nothing since an earlier look."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from harness.conformance.log_reader import LogFile, LogSnapshot, Row, read_logs
from harness.history.verdict import Finding, failed, inconclusive, passed


def check_logs(folder: str | os.PathLike[str], *, since: LogSnapshot | None = None, min_rows: int = 1) -> Finding:
    """Every log has `min_rows` rows, no damage but a torn last record, and every row that it had in `since`."""
    if min_rows < 0:
        raise ValueError(f"min_rows must be 0 or more, not {min_rows}")
    now = read_logs(folder)
    problems = flaws(now, since)
    for name, count in now.counts.items():
        if count < min_rows:
            problems.append(f"{name} has only {count} of {min_rows} rows" if count else f"{name} is empty")
    if problems:
        finding = failed(problems[0], *problems[1:])
    elif not now.files:
        finding = inconclusive(f"there is no JSON-lines, CSV or event file in {folder}")
    else:
        counts = ", ".join(f"{count} in {name}" for name, count in now.counts.items())
        kept = "" if since is None else f"; all {sum(since.counts.values())} earlier rows are unchanged"
        finding = passed(f"whole rows: {counts}{kept}")
    return finding.named("result_logs")


def flaws(now: LogSnapshot, since: LogSnapshot | None = None) -> list[str]:
    problems = [f"{name} is damaged: {file.damage}" for name, file in now.files.items() if file.damage]
    problems += _second_headers(now)
    problems += _losses(since, now) if since is not None else []
    problems += _shifts(now)
    return problems


def _second_headers(logs: LogSnapshot) -> Iterator[str]:
    """A row of column names is a header that a resume wrote again, unless a JSON log has that row too."""
    for name, table in logs.files.items():
        if table.kind != "csv":
            continue
        columns = {column for row in table.rows for column in row} - {""}
        for number, row in enumerate(table.rows, 1):
            if not columns or set(row.values()) != columns:
                continue
            as_json = {column: json.dumps(cell) for column, cell in row.items()}.items()
            if not any(as_json <= twin.items() for _, witness in _witnesses(logs, name) for twin in witness.rows):
                shifted = any(column != cell for column, cell in row.items())
                yield f"{name} row {number} is a second header" + (", with columns shifted" if shifted else "")
                break


def _witnesses(logs: LogSnapshot, table: str) -> Iterator[tuple[str, LogFile]]:
    """The JSON logs beside a table. Their rows name every value, so they cannot shift."""
    for name, file in logs.files.items():
        if file.kind == "json" and PurePosixPath(name).parent == PurePosixPath(table).parent:
            yield name, file


def _losses(since: LogSnapshot, now: LogSnapshot) -> Iterator[str]:
    for name, text in since.errors.items():
        if not now.errors.get(name, b"").startswith(text):
            yield f"{name} no longer holds the error that it held"
    for name, before in since.files.items():
        if name not in now.files:
            if before.rows:
                yield f"{name} is gone: its {len(before.rows)} rows were lost"
            continue
        rows = now.files[name].rows
        if len(rows) < len(before.rows):
            yield f"{name} lost rows: it had {len(before.rows)}, and now has {len(rows)}"
            continue
        for number, (old, new) in enumerate(zip(before.rows, rows, strict=False), 1):
            # The last step of an event file may have been only partly written, so it can gain tags.
            columns = old if before.kind == "events" else {**old, **new}
            column = next((column for column in columns if not _same(old.get(column), new.get(column))), None)
            if column is not None:
                yield f"{name} row {number} changed: {column!r} was {old.get(column)}, and is now {new.get(column)}"
                break


def _same(old: str | None, new: str | None) -> bool:
    """A table that is rewritten to add a column may come back with 1.0 for 1."""
    return old == new or f"{old}.0" == new


def _shifts(logs: LogSnapshot) -> Iterator[str]:
    """A shift that keeps the width shows only against a JSON log: the same numbers under other names."""
    for name, table in logs.files.items():
        if table.kind != "csv":
            continue
        columns = {column for row in table.rows for column in row}
        for other, witness in _witnesses(logs, name):
            by_values = defaultdict(list)
            for row in witness.rows:
                numbers = _numbers({column: row[column] for column in row.keys() & columns})
                by_values[tuple(sorted(numbers.values()))].append(numbers)
            for number, numbers in enumerate(map(_numbers, table.rows), 1):
                twins = by_values.get(tuple(sorted(numbers.values())), [])
                if twins and numbers not in twins and numbers.keys() == twins[0].keys():
                    column = next(column for column in numbers if numbers[column] != twins[0][column])
                    yield (
                        f"{name} has columns shifted: row {number} gives {numbers[column]:g} for {column!r}, "
                        f"where {other} gives {twins[0][column]:g}"
                    )
                    break


def _numbers(row: Row) -> dict[str, float]:
    numbers = {}
    for column, text in row.items():
        with suppress(ValueError):
            if math.isfinite(number := float(text)):
                numbers[column] = number
    return numbers
