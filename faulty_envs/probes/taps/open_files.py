"""Put listeners around each opening, write, sync and close that Python code makes.

The audit hook tells only that a file is about to be opened. Here a listener makes the call itself, so it can also act
afterwards, or halfway through a write. Files are known by their descriptors, whether `open` or `os.open` made them.
"""

from __future__ import annotations

import functools
import io
import os
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from faulty_envs.probes.taps import patching


class Opening(NamedTuple):
    path: Any  # as the script gave it
    flags: int
    mode: str = ""  # as `open` takes it; empty for `os.open`
    folder: int | None = None  # the descriptor that a relative path starts from


class Listener:
    """Override what you need. `proceed` makes the call, and takes the arguments that follow it."""

    def follows(self, file: Any, mode: str) -> bool:
        """Whether to hear of this call of `open`, and of its file object. If none does, the script gets Python's.

        `file` is a path or a descriptor, or None where the script's own opener chooses it.
        """
        return False

    def open(self, proceed: Callable[[Opening], int], opening: Opening) -> int:
        return proceed(opening)

    def see_file_object(self, descriptor: int, mode: str) -> None:
        """One has been made, to write with. The descriptor may be older, as with `os.fdopen`."""

    def write(self, proceed: Callable[[int, Any], int], descriptor: int, data: Any) -> int:
        """As the system gets it, from under any buffer."""
        return proceed(descriptor, data)

    def truncate(self, proceed: Callable[[int], int], descriptor: int) -> int:
        return proceed(descriptor)

    def sync(self, proceed: Callable[[int], None], descriptor: int) -> None:
        proceed(descriptor)

    def close_file(self, proceed: Callable[[int], None], descriptor: int) -> None:
        """A file object is closed, and its descriptor with it."""
        proceed(descriptor)

    def close_descriptor(self, proceed: Callable[[int], None], descriptor: int) -> None:
        """By `os.close`."""
        proceed(descriptor)


_real_os_open = os.open
_listeners: list[Listener] = []
_texts: weakref.WeakSet[_Text] = weakref.WeakSet()


def subscribe(listener: Listener) -> None:
    patching.wrap("builtins:open", _open)
    patching.wrap("os:open", _os_open)
    patching.wrap("os:write", _os_write)
    patching.wrap("os:fsync", _os_fsync)
    patching.wrap("os:close", _os_close)
    _listeners.append(listener)


def text_in_buffers() -> dict[int, int]:
    """By descriptor, for files that are only written: at least how many bytes the system has yet to get."""
    waiting = {}
    for text in list(_texts):
        buffered: Any = text.buffer  # None once it is detached
        if buffered is not None and not text.closed and text.characters_given > buffered.raw.bytes_written:
            waiting[text.fileno()] = text.characters_given - buffered.raw.bytes_written
    return waiting


def _through_listeners(method: str, real: Callable[..., Any], *arguments: Any) -> Any:
    proceed = real
    for listener in reversed(_listeners):
        proceed = functools.partial(getattr(listener, method), proceed)
    return proceed(*arguments)


class _Raw(io.FileIO):
    bytes_written = 0

    def write(self, data: Any, /) -> int:
        real = super().write
        written: int = _through_listeners("write", lambda _, part: real(part), self.fileno(), data)
        self.bytes_written += written or 0  # None from a pipe that is full
        return written

    def truncate(self, size: int | None = None, /) -> int:
        real = super().truncate
        new_size: int = _through_listeners("truncate", lambda _: real(size), self.fileno())
        return new_size

    def close(self) -> None:
        real = super().close
        if self.closed or not self.closefd:
            real()
        else:
            _through_listeners("close_file", lambda _: real(), self.fileno())


class _Text(io.TextIOWrapper):
    characters_given = 0

    def write(self, *arguments: Any) -> int:
        written = super().write(*arguments)  # passed on as they came, so that an error here is the script's own
        self.characters_given += written
        return written


def _open(
    real: Callable[..., Any],
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Any = None,
) -> Any:
    def open_through_listeners(path: Any, flags: int) -> Any:
        return _through_listeners("open", lambda _: _real_os_open(path, flags, 0o666), Opening(path, flags, mode))

    is_valid = _is_valid(file, mode, buffering, encoding, newline)
    if is_valid and any(listener.follows(None if opener else file, mode) for listener in _listeners):
        opener = opener or open_through_listeners  # the script's own goes through `os.open`
        if not set(mode).isdisjoint("wxa+"):
            raw = _Raw(file if isinstance(file, int) else os.fspath(file), mode.replace("t", ""), closefd, opener)
            return _buffered(raw, mode, buffering, (encoding, errors, newline))
    arguments = file, mode, buffering, encoding, errors, newline, closefd, opener
    return real(*arguments)


def _is_valid(file: Any, mode: Any, buffering: int, encoding: str | None, newline: str | None) -> bool:
    """The real `open` has the right words for a call that is not."""
    if not isinstance(file, (int, str, bytes, os.PathLike)) or not isinstance(mode, str):
        return False
    return encoding is None and newline is None if "b" in mode else buffering != 0


def _buffered(raw: _Raw, mode: str, buffering: int, text_options: tuple[Any, Any, Any]) -> Any:
    """What `open` would put on top of it."""
    for listener in _listeners:
        listener.see_file_object(raw.fileno(), mode)
    if buffering == 0:
        return raw
    size = buffering if buffering > 1 else io.DEFAULT_BUFFER_SIZE
    buffered = io.BufferedRandom(raw, size) if "+" in mode else io.BufferedWriter(raw, size)
    if "b" in mode:
        return buffered
    text = _Text(buffered, *text_options, line_buffering=buffering == 1)
    vars(text)["mode"] = mode
    if "+" not in mode:
        _texts.add(text)
    return text


def _os_open(real: Callable[..., int], path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> Any:
    opening = Opening(path, flags, folder=dir_fd)
    return _through_listeners("open", lambda _: real(path, flags, mode, dir_fd=dir_fd), opening)


def _os_write(real: Callable[..., int], fd: int, data: Any) -> Any:
    return _through_listeners("write", real, fd, data)


def _os_fsync(real: Callable[..., None], fd: Any) -> None:
    _through_listeners("sync", real, fd if isinstance(fd, int) else fd.fileno())


def _os_close(real: Callable[..., None], fd: int) -> None:
    _through_listeners("close_descriptor", real, fd)
