"""What a run printed. It may be gigabytes, so it is read line by line, from any point."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_LONGEST_LINE = 4000


class Output:
    def __init__(self, source: Path | bytes) -> None:
        self._source = source

    def lines(self, start: int = 0, end: int | None = None) -> Iterator[str]:
        """Between two byte offsets. A carriage return, as in a progress bar, ends a line too."""
        with self._open() as file:
            file.seek(start)
            while raw := file.readline(_LONGEST_LINE if end is None else max(min(end - file.tell(), _LONGEST_LINE), 0)):
                yield from filter(str.strip, raw.decode("utf-8", errors="replace").splitlines())

    def tail(self, size: int) -> str:
        with self._open() as file:
            file.seek(max(file.seek(0, io.SEEK_END) - size, 0))
            return file.read().decode("utf-8", errors="replace").replace("\r\n", "\n")

    def _open(self) -> BinaryIO:
        if isinstance(self._source, bytes):
            return io.BytesIO(self._source)
        return self._source.open("rb") if self._source.exists() else io.BytesIO()
