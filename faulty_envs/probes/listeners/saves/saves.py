"""Journal each stage of writing a file that is no log, and let the supervisor pause or fail it there.

A stage comes before an operation, except for `write`, which is the middle of a file's first write.
"""

from __future__ import annotations

import builtins
import errno
import functools
import io
import os
import pathlib
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from faulty_envs.probes import frames, pauses
from faulty_envs.probes.file_names import is_log, is_media, is_weights
from faulty_envs.probes.listeners.digests import training
from faulty_envs.probes.listeners.file_journal import own_name
from faulty_envs.probes.listeners.saves import log_files
from faulty_envs.probes.taps import audit_hook, files, native_files

_CHATTER_ROUNDS, _LARGEST_NOTE = 3, 2048
_BEGAN = time.time()
_real_open, _real_os_open, _real_write, _real_close, _real_fsync = io.open, os.open, os.write, os.close, os.fsync


class _Thread(threading.local):
    in_native_saver = False
    last_stage = 0.0
    saves_in_background = False  # its last step may be a mere note, some updates after the rest


class _OpenFile:
    def __init__(self, name: str, descriptor: int) -> None:
        self.name, self.binary = name, True
        self.began_empty = not os.fstat(descriptor).st_size
        self.written = False
        self.error: OSError | None = None  # a disk that is full stays full


class _Chatter:
    """Code that writes a note, such as a status file, between every two updates is not worth a pause each time."""

    def __init__(self) -> None:
        self._update, self._is_save = -1, False
        self._sites: set[int] = set()
        self._rounds: Counter[int] = Counter()  # by site: how often it ran with no sign of a save

    def covers(self, site: int, hints_at_a_save: bool) -> bool:
        if self._update != training.update_count():
            self._rounds.update(() if self._is_save else self._sites)
            self._update, self._is_save, self._sites = training.update_count(), False, set()
        self._sites.add(site)
        self._is_save = self._is_save or hints_at_a_save
        return not self._is_save and self._rounds[site] >= _CHATTER_ROUNDS


_thread, _chatter = _Thread(), _Chatter()
_open_files: dict[int, _OpenFile] = {}  # by descriptor


def install() -> None:
    files.on_change(_hear)
    native_files.intercept(native_files.SAVERS, _save_natively)
    vars(builtins)["open"] = vars(io)["open"] = _open
    vars(os).update(open=_os_open, write=_os_write, close=_os_close, fsync=_os_fsync)
    if _real_os_open in os.supports_dir_fd:
        os.supports_dir_fd.add(_os_open)
    if accessor := getattr(pathlib, "_normal_accessor", None):  # before 3.11, pathlib keeps references of its own
        accessor.open = _open if sys.version_info >= (3, 10) else _os_open


def _name(path: Any, folder: int | None = -1) -> str | None:
    if isinstance(path, int) or _thread.in_native_saver:
        return None
    path = os.fsdecode(path)
    if folder is not None and folder >= 0 and not os.path.isabs(path):
        if sys.platform != "linux":
            return None
        path = os.path.join(os.readlink(f"/proc/self/fd/{folder}"), path)
    return own_name(os.path.abspath(path))


def _may_be_saved(name: str | None) -> bool:
    return name is not None and not is_log(name) and not is_media(name)


def _stage(operation: str, name: str, **fields: Any) -> None:
    site = frames.call_path()
    hints_at_a_save = fields.get("binary") or fields.get("size", 0) > _LARGEST_NOTE or is_weights(name)
    if hints_at_a_save and training.has_updated() and not training.in_the_learners_thread():
        _thread.saves_in_background = True
    if _chatter.covers(site, hints_at_a_save or _thread.saves_in_background):
        return
    training.note_save()
    if training.in_the_learners_thread():
        fields.update(n=training.update_count(), unflushed=log_files.unflushed())
    idle = round(min(time.monotonic() - _thread.last_stage, 1e6), 3)
    fields.update(operation=operation, path=name, site=site, line=frames.users_line(), idle=idle)
    with audit_hook.heard_again():
        answer = pauses.tell("save_stage", True, **fields)
    _thread.last_stage = time.monotonic()
    if answer != pauses.GO:
        code = getattr(errno, answer)
        error = OSError(code, os.strerror(code), name)
        if code == errno.EACCES:  # as Windows refuses to replace a file that is open elsewhere
            error.strerror = "[WinError 5] Access is denied" if sys.platform != "win32" else "Access is denied"
            setattr(error, "winerror", 5)  # noqa: B010 - only Windows has the attribute
        raise error


def tell_stage(operation: str, path: str, **fields: Any) -> None:
    """For a writer that goes through none of the calls here. The paths are absolute."""
    name = _name(path)
    if "target" in fields:
        fields["target"] = _name(fields["target"])
    if _may_be_saved(fields.get("target", name)):
        _stage(operation, name or "", **fields)


def _hear(change: files.Change) -> None:
    """An opening has its stage in `_open_raw`."""
    name = _name(change.path)
    if not name or not _may_be_saved(name):
        return
    if change.kind in ("rename", "link"):
        size = _size_if_new(change.source) if change.kind == "rename" else 0
        _stage(change.kind, _name(change.source) or "", target=name, size=size)
    elif change.kind == "remove" or (change.kind == "mkdir" and not os.path.isdir(change.path)):
        _stage(change.kind, name)


def _size_if_new(path: Any) -> int:
    """Native code may have written it, and then its rename is the first that is heard of it."""
    return os.path.getsize(path) if os.path.isfile(path) and os.path.getmtime(path) > _BEGAN else 0


def _save_natively(path: str, call: Callable[[], Any]) -> Any:
    """We cannot stop it halfway. So the stage comes afterwards, and the supervisor cuts the file short."""
    name = _name(path)
    if name is None:
        return call()
    _stage("open", name, binary=True)
    is_new = not os.path.lexists(path)
    if is_new:  # so that a writer with a temporary file of its own shows by the inode
        with suppress(OSError):
            _real_open(path, "wb").close()
    inode = os.stat(path).st_ino if os.path.exists(path) else None
    _thread.in_native_saver = True
    try:
        result = call()
    finally:
        _thread.in_native_saver = False
    status = os.stat(path)
    if status.st_ino == inode:
        try:
            _stage("write", name, size=status.st_size, binary=True, whole=True)
        except OSError as error:
            _stage("close", name, size=os.path.getsize(path), binary=True)
            raise RuntimeError(f"cannot write {path}: {error.strerror}") from None  # as torch does
    _stage("close", name, size=status.st_size, binary=True)
    return result


def _write(descriptor: int, write: Callable[[Any], int], data: Any) -> int:
    file = _open_files.get(descriptor)
    if file is None:
        return write(data)
    if file.error:
        raise file.error
    if file.written or not len(data):
        return write(data)
    file.written = True
    view = memoryview(data).cast("B")
    half = write(view[: len(view) // 2])
    try:
        _stage("write", file.name, binary=file.binary)
    except OSError as error:
        file.error = error
        raise
    return half + write(view[half:])


def _close(descriptor: int, close: Callable[[], None]) -> None:
    file = _open_files.pop(descriptor, None)
    if file is None:
        return close()
    size = os.fstat(descriptor).st_size
    try:
        if size and not file.written and file.began_empty:  # by native code, or by `sendfile`
            file.written = True
            _stage("write", file.name, size=size, binary=file.binary, whole=True)
    finally:
        try:
            _stage("close", file.name, size=size, binary=file.binary)
        finally:
            close()


class _SavedFile(io.FileIO):
    """It lies under the buffer, so it sees a write when the system does."""

    def write(self, data: Any, /) -> int:
        return _write(self.fileno(), super().write, data)

    def close(self) -> None:
        if not self.closed:
            _close(self.fileno(), super().close) if self.closefd else super().close()


@functools.wraps(_real_open)
def _open(
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Any = None,
) -> Any:
    raw = None
    if isinstance(mode, str) and not set(mode).isdisjoint("wxa+") and _is_valid(mode, buffering, encoding, newline):
        raw = _open_raw(file if isinstance(file, int) else os.fspath(file), mode, closefd, opener)
    if raw is None:
        return _real_open(file, mode, buffering, encoding, errors, newline, closefd, opener)
    if buffering == 0:
        return raw
    buffer_type = io.BufferedRandom if "+" in mode else io.BufferedWriter
    buffered = buffer_type(raw, buffering if buffering > 1 else io.DEFAULT_BUFFER_SIZE)
    if "b" in mode:
        return buffered
    text_type = log_files.Text if isinstance(raw, log_files.Raw) else io.TextIOWrapper
    text = text_type(buffered, encoding, errors, newline, line_buffering=buffering == 1)
    vars(text)["mode"] = mode
    return text


def _is_valid(mode: str, buffering: int, encoding: str | None, newline: str | None) -> bool:
    """The real `open` has the right words for a call that is not."""
    return encoding is None and newline is None if "b" in mode else buffering != 0


def _open_raw(file: Any, mode: str, closefd: bool, opener: Any) -> io.FileIO | None:
    name, raw_mode = _name(file), mode.replace("t", "")
    raw: io.FileIO
    if name and is_log(name) and opener is None and "+" not in mode:
        return log_files.Raw(file, raw_mode, name)
    if "a" in mode:
        return None
    if opener is not None or file in _open_files:  # `os.open` tells of it
        raw = _SavedFile(file, raw_mode, closefd, opener)
    elif name and _may_be_saved(name):
        _stage("open", name, binary="b" in mode)
        raw = _SavedFile(file, raw_mode, closefd)
        _open_files[raw.fileno()] = _OpenFile(name, raw.fileno())
    else:
        return None
    if raw.fileno() in _open_files:
        _open_files[raw.fileno()].binary = "b" in mode
    return raw


def _os_open(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
    writes = flags & (os.O_WRONLY | os.O_RDWR) and not flags & os.O_APPEND
    name = _name(path, dir_fd) if writes else None
    is_saved = _may_be_saved(name) and not os.path.isdir(path)
    if name and is_saved:
        _stage("open", name)
    descriptor = _real_os_open(path, flags, mode, dir_fd=dir_fd)
    _open_files.pop(descriptor, None)  # its last user may have closed it where we could not see
    if name and is_saved:
        _open_files[descriptor] = _OpenFile(name, descriptor)
    return descriptor


def _os_write(descriptor: int, data: Any, /) -> int:
    return _write(descriptor, functools.partial(_real_write, descriptor), data)


def _os_close(fd: int) -> None:
    _close(fd, functools.partial(_real_close, fd))


def _os_fsync(fd: Any) -> None:
    if file := _open_files.get(fd if isinstance(fd, int) else fd.fileno()):
        _stage("sync", file.name)
    _real_fsync(fd)
