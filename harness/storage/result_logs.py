"""Write result.json, progress.csv, TensorBoard events and error.txt so that kills and resumes lose nothing."""

import json
import math
import operator
import os
import re
import time
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.storage import event_file
from harness.storage.atomic import PATIENCE, atomic_write, retry_while_held
from harness.storage.log_text import csv_records, flatten, json_row

VERSION = 1
_EVENT_FILE = re.compile(r"events\.out\.tfevents\.([0-9]+)")


class ResultLogError(OSError):
    """A log cannot be opened or written."""


class ResultLogs:
    """The logs of one run. Opening a folder that has logs carries them on, and several writers take turns."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        self._closed = False
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._turn(), ExitStack() as files:
                _claim_version(self.folder / "result_logs.version")
                self._json = files.enter_context(closing(_JsonLog(self.folder / "result.json")))
                self._csv = files.enter_context(closing(_CsvLog(self.folder / "progress.csv")))
                self._events = files.enter_context(closing(_AppendFile(_next_event_file(self.folder))))
                self._events.append(event_file.first_record(time.time()))
                self._files = files.pop_all()
        except (OSError, ValueError) as error:
            raise ResultLogError(f"cannot start the result logs in {self.folder}: {error}") from error

    def write(self, row: Mapping[str, Any], step: int) -> None:
        """Append `row` to every log. Once this returns, killing the process cannot lose it."""
        if self._closed:
            raise ValueError(f"the result logs in {self.folder} are closed")
        step = operator.index(step)
        plain = _plain(row)
        pairs = list(flatten(plain))
        if not pairs:
            raise ValueError(f"the row for step {step} in {self.folder} has no values")
        cells = {_as_text(key): value for key, value in pairs}
        if len(cells) < len(pairs):
            [(column, _)] = Counter(_as_text(key) for key, _ in pairs).most_common(1)
            raise ValueError(f"the row for step {step} in {self.folder} has two values for the column {column!r}")
        line = json.dumps(_finite(plain)).encode() + b"\n"
        record = event_file.scalars_record(time.time(), step, {k: v for k, v in pairs if isinstance(v, int | float)})
        path = self.folder  # of what is being written, for an error to name
        try:
            with self._turn():
                path = self._json.path
                self._json.add_row(line)
                path = self._events.path
                self._events.append(record)
                path = self._csv.path
                self._csv.add_row(cells)  # last, since a late column may have to wait
        except (OSError, ValueError) as error:
            raise ResultLogError(f"cannot log step {step} to {path}: {error}") from error

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Held for one row only, so that a fork can write too, and cannot keep it after our death."""
        with ExitStack() as held:
            with suppress(NotImplementedError):  # some network file systems have no locks
                held.enter_context(FileLock(self.folder / "result_logs.lock", timeout=PATIENCE))
            yield

    def error(self, exception: BaseException) -> None:
        """Append the traceback, with its causes, to error.txt. This works after `close` too."""
        text = time.strftime("Failure at %Y-%m-%d %H:%M:%S %z\n") + "".join(traceback.format_exception(exception))
        with closing(_AppendFile(self.folder / "error.txt")) as file:
            file.append(text.encode(errors="backslashreplace") + b"\n")

    def close(self) -> None:
        self._closed = True
        self._files.close()

    def __enter__(self) -> "ResultLogs":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _AppendFile:
    """Unbuffered, so that neither a kill nor a fork finds rows still in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._open()

    def _open(self) -> None:
        self._file = retry_while_held(lambda: self.path.open("ab", buffering=0), self.path)
        self._left_as = _stamp(os.fstat(self._file.fileno()))

    def _catch_up(self) -> None:
        """Another writer may have added columns, or been killed in the middle of a row."""
        with suppress(FileNotFoundError):
            if _stamp(self.path.stat()) == self._left_as:
                return
        self.close()
        self._open()

    def append(self, data: bytes) -> None:
        size = self._file.seek(0, os.SEEK_END)
        try:
            while data:
                data = data[self._file.write(data) :]
        except BaseException:
            with suppress(OSError):  # half a row from a full disk would spoil the next one
                self._file.truncate(size)
            raise
        self._left_as = _stamp(os.fstat(self._file.fileno()))

    def close(self) -> None:
        self._file.close()


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_size


class _JsonLog(_AppendFile):
    def _open(self) -> None:
        data = _read_if_there(self.path)
        end = data.rfind(b"\n") + 1
        lacks_only_its_newline = json_row(data[end:]) is not None
        if not lacks_only_its_newline:
            _cut_torn_end(self.path, data, end)
        super()._open()
        if lacks_only_its_newline:
            self.append(b"\n")

    def add_row(self, line: bytes) -> None:
        self._catch_up()
        self.append(line)


class _CsvLog(_AppendFile):
    def _open(self) -> None:
        data = _read_if_there(self.path)
        self._columns: list[str] = []
        end = 0
        try:
            for cells, end in csv_records(data):  # noqa: B007 - the last end is where the whole rows stop
                self._columns = self._columns or cells
        except ValueError as error:
            raise ValueError(f"{self.path.name}: {error}") from None
        _cut_torn_end(self.path, data, end)
        super()._open()

    def add_row(self, cells: dict[str, Any]) -> None:
        self._catch_up()
        if not self._columns:
            self.append(_csv_line(cells) + _csv_line(cells.values()))
            self._columns = list(cells)
            return
        known = set(self._columns)
        if late := [column for column in cells if column not in known]:
            self._widen(late)
        self.append(_csv_line(map(cells.get, self._columns)))

    def _widen(self, late: list[str]) -> None:
        """Add columns on the right, leaving every byte of the old cells as it is."""
        self.close()  # Windows cannot replace a file that we hold ourselves
        try:
            data = _read_if_there(self.path)
            with atomic_write(self.path) as file:
                start = 0
                for _, end in csv_records(data):
                    extra = b"," * len(late) + b"\n" if start else b"," + _csv_line(late)
                    file.write(data[start:end].rstrip(b"\r\n") + extra)
                    start = end
        finally:
            self._open()  # an error may have come before or after the swap, so ask the file


def _claim_version(path: Path) -> None:
    found = _read_if_there(path).decode(errors="replace").strip()
    if not found:
        path.write_bytes(b"%d\n" % VERSION)
    elif found != str(VERSION):
        raise ValueError(f"{path.name} gives format version {found}, and this rl-harness writes {VERSION}")


def _cut_torn_end(path: Path, data: bytes, end: int) -> None:
    """The bytes are kept aside, in case they were more than a row that a kill cut short."""
    if end < len(data):
        with closing(_AppendFile(path.with_name(path.name + ".torn"))) as file:
            file.append(data[end:] + b"\n")
        retry_while_held(lambda: os.truncate(path, end), path)


def _next_event_file(folder: Path) -> Path:
    """TensorBoard reads files in the order of their names, so sort last whatever the clock says."""
    earlier = [int(match[1]) for name in os.listdir(folder) if (match := _EVENT_FILE.match(name))]
    return folder / f"events.out.tfevents.{max(int(time.time()), max(earlier, default=0) + 1):010d}.rl-harness"


def _read_if_there(path: Path) -> bytes:
    try:
        return retry_while_held(path.read_bytes, path)
    except FileNotFoundError:
        return b""


def _plain(value: Any) -> Any:
    """Arrays and tensors become lists and numbers, and anything else that JSON lacks becomes text."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, and strict readers refuse a line that does."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _as_text(text: str) -> str:
    """Make text safe for CSV readers, and keep spreadsheets from running it as a formula."""
    text = text.replace("\0", "\\0").encode(errors="backslashreplace").decode()
    return "'" + text if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def _csv_cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, int | float):
        return str(value)
    text = _as_text(value) if isinstance(value, str) else json.dumps(value)
    return '"' + text.replace('"', '""') + '"'


def _csv_line(values: Iterable[Any]) -> bytes:
    return (",".join(map(_csv_cell, values)) or '""').encode() + b"\n"  # readers skip a blank line
