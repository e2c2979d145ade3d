"""What a run printed or logged. It may be gigabytes, so it is read once, and what only repeats itself is not kept."""

import io
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from faulty_envs.probes.logs import is_text

#: The folders of a run directory in which a script writes.
_FOLDERS = ("scratch", "work")
_CHUNK = 256 * 1024
# A long line, such as weights in JSON, is cut after so many fields. A cut by length would move with each `nan`.
_MOST_FIELDS = 2000
_OPENING = re.compile(rb"[\s,]*(?:[^\s,]+[\s,]*){0,%d}" % _MOST_FIELDS)
_MOST_REPEATS = 200
_NOT_ZERO = re.compile(rb"0*[1-9]\d*")  # a count that leaves 0 is news
_FRAME = b'File "'


class Output:
    def __init__(self, source: Path | bytes) -> None:
        self._source = source
        self._stretches: dict[tuple[int, int | None], list[str]] = {}

    def lines(self, start: int = 0, end: int | None = None) -> list[str]:
        """Between two byte offsets. A line that keeps coming back with other numbers is left out after a while."""
        if (start, end) not in self._stretches:
            with self._open() as file:
                file.seek(start)
                size = sys.maxsize if end is None else end - start
                self._stretches[start, end] = list(_without_repeats(_lines_in(file, size)))
        return self._stretches[start, end]

    @cached_property
    def logged(self) -> list[str]:
        """The lines of the text files that a script left in its run directory. When each was written is not known."""
        return list(_without_repeats(_logged_in(self._source.parent))) if isinstance(self._source, Path) else []

    def tail(self, size: int) -> str:
        with self._open() as file:
            file.seek(max(file.seek(0, io.SEEK_END) - size, 0))
            return file.read().decode("utf-8", errors="replace").replace("\r\n", "\n")

    def _open(self) -> BinaryIO:
        if isinstance(self._source, bytes):
            return io.BytesIO(self._source)
        return self._source.open("rb") if self._source.exists() else io.BytesIO()


def text_files(run: Path) -> Iterator[Path]:
    """Those that a script wrote. Any of them may be its log, whatever its name."""
    for name in _FOLDERS:
        for folder, subfolders, files in os.walk(run / name):
            subfolders.sort()
            yield from filter(is_text, (Path(folder, file) for file in sorted(files)))


def _logged_in(run: Path) -> Iterator[bytes]:
    for path in text_files(run):
        with path.open("rb") as file:
            yield from _lines_in(file, sys.maxsize)


def _lines_in(file: BinaryIO, size: int) -> Iterator[bytes]:
    """A carriage return, as in a progress bar, ends a line too."""
    unfinished = b""
    while size > 0 and (chunk := file.read(min(size, _CHUNK))):
        size -= len(chunk)
        *finished, unfinished = (unfinished[:_CHUNK] + chunk).replace(b"\r", b"\n").split(b"\n")
        yield from finished
    yield unfinished


def _without_repeats(raw_lines: Iterable[bytes]) -> Iterator[str]:
    times: Counter[bytes] = Counter()
    for raw in raw_lines:
        if len(raw) > _MOST_FIELDS and (opening := _OPENING.match(raw)):
            raw = opening[0]
        times[pattern := _NOT_ZERO.sub(b"1", raw)] += 1
        # A traceback's source lines are known by the frame before them, so frames stay.
        if raw.strip() and (times[pattern] <= _MOST_REPEATS or _FRAME in raw):
            yield raw.decode("utf-8", errors="replace")
