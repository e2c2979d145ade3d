"""Read any trainer's JSON-lines, CSV and TensorBoard logs into rows that can be compared later."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from faulty_envs.probes.file_names import row_format
from harness.storage.atomic import retry_while_held
from harness.storage.event_file import read_summaries
from harness.storage.log_text import csv_records, flatten, json_row

Row = dict[str, str]  # column -> the value as text, so that NaN equals itself


@dataclass(frozen=True)
class LogFile:
    kind: str  # json, csv or events
    rows: list[Row] = field(repr=False)  # those before any damage
    damage: str | None


@dataclass(frozen=True)
class LogSnapshot:
    """What a folder's logs held at one moment, by path within the folder."""

    files: dict[str, LogFile]
    errors: dict[str, bytes] = field(default_factory=dict, repr=False)  # each error.txt, which has no rows

    @property
    def counts(self) -> dict[str, int]:
        """Rows in each log. A folder's event files are one log, `events`, with a row for each step written."""
        counts: Counter[str] = Counter()
        for name, file in self.files.items():
            counts[str(PurePosixPath(name).with_name("events")) if file.kind == "events" else name] += len(file.rows)
        return dict(counts)


def read_logs(folder: str | os.PathLike[str]) -> LogSnapshot:
    """Read every log in `folder` and below. A folder that is not there yet has none."""
    folder = Path(folder)
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file: give the folder that holds the logs")
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return LogSnapshot(
        {name: read_log(path, kind) for name, path in paths.items() if (kind := row_format(path.name))},
        {name: retry_while_held(path.read_bytes, path) for name, path in paths.items() if path.name == "error.txt"},
    )


def read_log(path: Path, kind: str, *, guess_header: bool = False) -> LogFile:
    """With `guess_header`, a table whose first row holds a number has none, and its columns are numbered."""
    rows: list[Row] = []
    try:
        data = retry_while_held(path.read_bytes, path)
        _READERS[kind](_with_header(data) if guess_header and kind == "csv" else data, rows)
    except (OSError, ValueError) as error:
        return LogFile(kind, rows, str(error))
    return LogFile(kind, rows, None)


def _with_header(data: bytes) -> bytes:
    cells = [] if data.startswith(b"#{") else next((cells for cells, _ in csv_records(data)), [])
    if not any(re.fullmatch(r"\s*-?\d[\d.e+-]*", cell) for cell in cells):
        return data
    return ",".join(f"column {number}" for number in range(1, len(cells) + 1)).encode() + b"\n" + data


def _read_json(data: bytes, rows: list[Row]) -> None:
    lines = data.split(b"\n")
    for number, line in enumerate(lines, 1):
        if (row := json_row(line)) is not None:
            rows.append({column: json.dumps(value) for column, value in flatten(row)})
        elif line.strip() and number < len(lines):
            raise ValueError(f"line {number} is not a JSON object: {line[:60]!r}")


def _read_csv(data: bytes, rows: list[Row]) -> None:
    if data.startswith(b"#{"):  # the metadata line of a Gym or SB3 monitor file
        data = data.partition(b"\n")[2]
    records: Iterator[list[str]] = (cells for cells, _ in csv_records(data))
    header = next(records, [])
    if twice := [column for column, count in Counter(header).items() if count > 1]:
        raise ValueError(f"the header has the column {twice[0]!r} twice")
    for number, cells in enumerate(records, 1):
        if len(cells) != len(header):
            raise ValueError(f"columns shifted: row {number} has {len(cells)} cells, and the header {len(header)}")
        # Empty cells are left out, so that a late column does not change the rows before it.
        rows.append({column: cell for column, cell in zip(header, cells, strict=True) if cell})


def _read_events(data: bytes, rows: list[Row]) -> None:
    """Most writers give each scalar a record, so a row lasts until the step changes or a tag comes again."""
    for step, values in read_summaries(data):
        cells = {f"tag {tag}": hashlib.sha256(value).hexdigest()[:12] for tag, value in values.items()}
        if not cells or not rows or rows[-1]["step"] != str(step) or not rows[-1].keys().isdisjoint(cells):
            rows.append({"step": str(step)})
        rows[-1].update(cells)


_READERS: dict[str, Callable[[bytes, list[Row]], None]] = {"json": _read_json, "csv": _read_csv, "events": _read_events}
