"""Give stages to what Python's own file calls write, rename and remove."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any

from faulty_envs.probes import logs
from faulty_envs.probes.file_names import is_log, promises_rows
from faulty_envs.probes.listeners.saves import stages
from faulty_envs.probes.taps import files, open_files

_BEGAN = time.time()


def install() -> None:
    files.changes.subscribe(_see_change)
    open_files.subscribe(_OpenFiles())


def _see_change(change: files.Change) -> None:
    """An opening has its stage in `_OpenFiles`."""
    if change.kind not in ("rename", "link", "remove", "mkdir"):
        return
    name = stages.name_of(change.path)
    if not name or not stages.may_be_saved(name, change.source or change.path):
        return
    if change.kind in ("rename", "link"):
        size = _size_if_new(change.source) if change.kind == "rename" else 0
        stages.tell(change.kind, stages.name_of(change.source) or "", target=name, size=size)
    elif change.kind == "remove" or not os.path.isdir(change.path):
        stages.tell(change.kind, name)


def _size_if_new(path: str) -> int:
    """Native code may have written it, and then its rename is the first that is heard of it."""
    return os.path.getsize(path) if os.path.isfile(path) and os.path.getmtime(path) > _BEGAN else 0


class _SavedFile:
    def __init__(self, name: str, descriptor: int) -> None:
        self.name, self.binary = name, True
        self.began_empty = not os.fstat(descriptor).st_size
        self.written = False
        self.error: OSError | None = None  # a disk that is full stays full


class _OpenFiles(open_files.Listener):
    def __init__(self) -> None:
        self._saved: dict[int, _SavedFile] = {}
        self._named_like_logs: dict[int, str] = {}  # until their first write shows what they are

    def follows(self, file: Any, mode: str) -> bool:
        if "a" in mode or set(mode).isdisjoint("wx+"):
            return False
        if isinstance(file, int):
            return file in self._saved
        return file is None or stages.name_of(file) is not None

    def open(self, proceed: Callable[[open_files.Opening], int], opening: open_files.Opening) -> int:
        name = stages.name_of(opening.path, opening.folder) if _overwrites(opening.flags) else None
        is_text = bool(opening.mode) and "b" not in opening.mode
        is_saved = name is not None and stages.may_be_saved(name, None if is_text else opening.path)
        if name and is_saved:
            stages.tell("open", name, binary="b" in opening.mode)
        descriptor = proceed(opening)
        self._forget(descriptor)  # its last user may have closed it where we could not see
        if name and is_saved:
            self._saved[descriptor] = _SavedFile(name, descriptor)
        elif name and is_log(name) and not promises_rows(name) and not is_text:
            self._named_like_logs[descriptor] = name
        return descriptor

    def see_file_object(self, descriptor: int, mode: str) -> None:
        if file := self._saved.get(descriptor):
            file.binary = "b" in mode

    def write(self, proceed: Callable[[int, Any], int], descriptor: int, data: Any) -> int:
        if descriptor in self._named_like_logs and len(data):
            self._take_up_if_no_log(descriptor, data)
        file = self._saved.get(descriptor)
        if file and file.error:
            raise file.error
        if file is None or file.written or not len(data):
            return proceed(descriptor, data)
        file.written = True
        view = memoryview(data).cast("B")
        half = proceed(descriptor, view[: len(view) // 2])
        try:
            stages.tell("write", file.name, binary=file.binary)
        except OSError as error:
            file.error = error
            raise
        return half + proceed(descriptor, view[half:])

    def sync(self, proceed: Callable[[int], None], descriptor: int) -> None:
        if file := self._saved.get(descriptor):
            stages.tell("sync", file.name)
        proceed(descriptor)

    def close_file(self, proceed: Callable[[int], None], descriptor: int) -> None:
        try:
            if file := self._forget(descriptor):
                _tell_of_close(file, os.fstat(descriptor).st_size)
        finally:
            proceed(descriptor)

    close_descriptor = close_file

    def _take_up_if_no_log(self, descriptor: int, data: Any) -> None:
        """As for weights in `model.out`. This first time, their `open` stage comes late."""
        name = self._named_like_logs.pop(descriptor)
        if not logs.begins_as_text(memoryview(data).cast("B")):
            self._saved[descriptor] = _SavedFile(name, descriptor)
            stages.tell("open", name, binary=True)

    def _forget(self, descriptor: int) -> _SavedFile | None:
        self._named_like_logs.pop(descriptor, None)
        return self._saved.pop(descriptor, None)


def _overwrites(flags: int) -> bool:
    writes_a_named_file = files.kind_of_opening(flags) is not None and bool(flags & (os.O_WRONLY | os.O_RDWR))
    return writes_a_named_file and not flags & os.O_APPEND


def _tell_of_close(file: _SavedFile, size: int) -> None:
    try:
        if size and not file.written and file.began_empty:  # by native code, or by `sendfile`
            stages.tell("write", file.name, size=size, binary=file.binary, whole=True)
    finally:
        stages.tell("close", file.name, size=size, binary=file.binary)
