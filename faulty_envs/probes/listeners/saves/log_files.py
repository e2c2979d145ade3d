"""See what no later reading of a log can show: rows that never left a buffer, and writers that overwrite each other.

Every file that the script opens just to write is watched. Which of them are logs shows later, by their rows.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.listeners.file_journal import own_name
from faulty_envs.probes.taps import open_files


class _Writer:
    """Without append mode, each writer of one file has a position of its own."""

    def __init__(self, name: str, appends: bool) -> None:
        self.name, self.may_clash = name, not appends
        self.end: int | None = 0  # where its last write ended, if the file did too


_writers: dict[int, _Writer] = {}  # by descriptor


def install() -> None:
    open_files.subscribe(_OpenFiles())


def unflushed() -> dict[str, int]:
    """For each file with text in a buffer, the least size that it has once that is written."""
    return {
        writer.name: os.fstat(descriptor).st_size + waiting
        for descriptor, waiting in open_files.text_in_buffers().items()
        if (writer := _writers.get(descriptor))
    }


class _OpenFiles(open_files.Listener):
    def follows(self, file: Any, mode: str) -> bool:
        return _name_if_only_written(file, mode) is not None

    def open(self, proceed: Callable[[open_files.Opening], int], opening: open_files.Opening) -> int:
        descriptor = proceed(opening)
        _writers.pop(descriptor, None)
        if name := _name_if_only_written(opening.path, opening.mode):
            _writers[descriptor] = _Writer(name, appends="a" in opening.mode)
        return descriptor

    def write(self, proceed: Callable[[int, Any], int], descriptor: int, data: Any) -> int:
        writer = _writers.get(descriptor)
        if writer is None or not writer.may_clash or not stat.S_ISREG(os.fstat(descriptor).st_mode):
            return proceed(descriptor, data)
        position, size = _position(descriptor), os.fstat(descriptor).st_size
        # A fork shares the position, and may move it while we look.
        if position == writer.end and position != size and position == _position(descriptor):
            journal.write("log_clash", path=writer.name)
            writer.may_clash = False
        written = proceed(descriptor, data)
        writer.end = position + written if position == size else None
        return written

    def truncate(self, proceed: Callable[[int], int], descriptor: int) -> int:
        if writer := _writers.get(descriptor):
            writer.end = None
        return proceed(descriptor)

    def close_file(self, proceed: Callable[[int], None], descriptor: int) -> None:
        _writers.pop(descriptor, None)
        proceed(descriptor)

    close_descriptor = close_file


def _name_if_only_written(file: Any, mode: str) -> str | None:
    if file is None or isinstance(file, int) or "+" in mode or set(mode).isdisjoint("wxa"):
        return None
    return own_name(os.path.abspath(os.fsdecode(file)))


def _position(descriptor: int) -> int:
    return os.lseek(descriptor, 0, os.SEEK_CUR)
