"""What the log writer and the log check must agree on: column names, and where the last whole row ends."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from typing import Any


def flatten(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}/")
        else:
            yield prefix + key, value


def json_row(line: bytes) -> dict[str, Any] | None:
    try:
        row = json.loads(line.decode("utf-8-sig"))
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


def csv_records(data: bytes) -> Iterator[tuple[list[str], int]]:
    """Yield each record's cells and the offset after it. Stop at a torn end; raise ValueError at damage."""
    end = 0
    exhausted = False

    def lines() -> Iterator[str]:
        nonlocal end, exhausted
        for line in io.BytesIO(data):
            if line.endswith(b"\n"):
                if b"\0" in line:
                    raise csv.Error("it holds NUL bytes")
                encoding = "utf-8" if end else "utf-8-sig"
                end += len(line)
                yield line.decode(encoding, errors="replace")
        exhausted = True

    reader = csv.reader(lines(), strict=True)
    limit = csv.field_size_limit(2**31 - 1)
    try:
        for cells in reader:
            if cells:
                yield cells, end
    except csv.Error as error:
        if not exhausted:  # otherwise the file ends inside a quoted cell, which is a torn end too
            raise ValueError(f"the record near line {reader.line_num} is not CSV: {error}") from None
    finally:
        csv.field_size_limit(limit)
