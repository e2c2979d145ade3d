"""What a run printed. It may be gigabytes, so it is read once, and what only repeats itself is not kept."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_LONGEST_LINE = 4000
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
            self._stretches[start, end] = list(self._read(start, end))
        return self._stretches[start, end]

    def _read(self, start: int, end: int | None) -> Iterator[str]:
        times: Counter[bytes] = Counter()
        with self._open() as file:
            file.seek(start)
            while raw := file.readline(_LONGEST_LINE if end is None else max(min(end - file.tell(), _LONGEST_LINE), 0)):
                times[pattern := _NOT_ZERO.sub(b"1", raw)] += 1
                # A traceback's source lines are known by the frame before them, so frames stay.
                if times[pattern] <= _MOST_REPEATS or _FRAME in raw:
                    # A carriage return, as in a progress bar, ends a line too.
                    yield from filter(str.strip, raw.decode("utf-8", errors="replace").splitlines())

    def tail(self, size: int) -> str:
        with self._open() as file:
            file.seek(max(file.seek(0, io.SEEK_END) - size, 0))
            return file.read().decode("utf-8", errors="replace").replace("\r\n", "\n")

    def _open(self) -> BinaryIO:
        if isinstance(self._source, bytes):
            return io.BytesIO(self._source)
        return self._source.open("rb") if self._source.exists() else io.BytesIO()
