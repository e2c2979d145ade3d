"""See what no later reading of a log can show: rows that never left a buffer, and writers that overwrite each other."""

from __future__ import annotations

import io
import os
import weakref
from typing import Any

from faulty_envs import journal

_texts: weakref.WeakSet[Text] = weakref.WeakSet()


class Raw(io.FileIO):
    """Without append mode, each writer of one file has a position of its own."""

    def __init__(self, file: Any, mode: str, own_name: str) -> None:
        super().__init__(file, mode)
        self.own_name, self.bytes_written = own_name, 0
        self._may_clash = "a" not in mode
        self._end = 0  # where our last write ended, if the file did too

    def write(self, data: Any, /) -> int:
        position, size = self.tell(), os.fstat(self.fileno()).st_size
        # A fork shares the position, and may move it while we look.
        if self._may_clash and position == self._end and position != size and position == self.tell():
            journal.write("log_clash", path=self.own_name)
            self._may_clash = False
        written = super().write(data)
        self._end = position + written if position == size else -1
        self.bytes_written += written
        return written

    def truncate(self, size: int | None = None, /) -> int:
        self._end = -1
        return super().truncate(size)


class Text(io.TextIOWrapper):
    characters_given = 0

    def write(self, text: str, /) -> int:
        written = super().write(text)
        self.characters_given += written
        _texts.add(self)
        return written


def unflushed() -> dict[str, int]:
    """For each log with text in a buffer, the least size that it has once that is written."""
    sizes = {}
    for text in list(_texts):
        buffered: Any = text.buffer  # None once it is detached
        if buffered is not None and not text.closed:
            waiting = text.characters_given - buffered.raw.bytes_written
            if waiting > 0:
                sizes[buffered.raw.own_name] = os.fstat(text.fileno()).st_size + waiting
    return sizes
