"""See and break the file operations that Python code makes. This works on every platform."""

import builtins
import errno
import io
import mmap
import os
import pathlib
import signal
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial, wraps
from typing import Any, TypeVar

from harness.conformance.saves.model import EVERY_FILE, Moment, Operation, OperationKind, SaveFault, SaveOutcome, Setup
from harness.storage.held import hold_file

T = TypeVar("T")

HOLD_SECONDS = 0.3  # counted from the first refusal, so that a slow saver cannot miss it
NEEDS_SPACE = ("open", "write", "sync", "create", "rename")

_BY_PATH: dict[str, OperationKind] = {
    "replace": "rename",
    "rename": "rename",
    "remove": "remove",
    "unlink": "remove",
    "rmdir": "remove",
    "mkdir": "create",
    "link": "create",
    "symlink": "create",
    "truncate": "write",
}
_BY_DESCRIPTOR: dict[str, OperationKind] = {
    "fsync": "sync",
    "fdatasync": "sync",
    "ftruncate": "write",
    "sendfile": "write",
    "writev": "write",
    "pwrite": "write",
}
_real_open, _real_os_open, _real_write = io.open, os.open, os.write
_spy: "_Spy | None" = None
_reads: set[str] | None = None


def install() -> None:
    """Call this before the saver's modules load, so that `from os import replace` gets the wrapper too."""
    wrappers: dict[str, Callable[..., Any]] = {"open": _os_open, "write": _os_write}
    for table, wrap in ((_BY_PATH, _wrap_by_path), (_BY_DESCRIPTOR, _wrap_by_descriptor)):
        wrappers |= {name: wrap(getattr(os, name), kind) for name, kind in table.items() if hasattr(os, name)}
    if sys.platform != "win32":
        import fcntl

        wrappers["sync"] = _wrap_sync(os.sync)
        setattr(fcntl, "fcntl", _wrap_fcntl(fcntl.fcntl, getattr(fcntl, "F_FULLFSYNC", None)))  # noqa: B010
    for name, wrapper in wrappers.items():
        for module in (os, sys.modules[os.name]):
            setattr(module, name, wrapper)
    for module in (builtins, io, sys.modules["_io"]):
        setattr(module, "open", _open)  # noqa: B010 - the types differ
    if accessor := getattr(pathlib, "_normal_accessor", None):  # Python 3.10 keeps references of its own
        vars(accessor).update({name: wrappers[name] for name in _BY_PATH if name != "symlink"}, open=_open)
    sys.addaudithook(_hear)


@contextmanager
def noting_reads() -> Iterator[set[str]]:
    """The files that Python opens for reading meanwhile."""
    global _reads
    _reads = set()
    try:
        yield _reads
    finally:
        _reads = None


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _reads is not None:
        if not isinstance(arguments[0], int) and not arguments[2] & os.O_WRONLY:
            _reads.add(_absolute(arguments[0]))
    elif event == "mmap.__new__" and _spy is not None and arguments[2] in (mmap.ACCESS_DEFAULT, mmap.ACCESS_WRITE):
        with suppress(OSError):  # anonymous memory has no descriptor
            _spy.outcome.mapped += filter(None, [_spy.path_of(arguments[0])])


@contextmanager
def inject(setup: Setup, fault: SaveFault, outcome: SaveOutcome) -> Iterator[None]:
    global _spy
    with ExitStack() as hold:
        if fault.action == "hold":
            for path in setup.work.iterdir():  # the limit is for a saver that retries where we cannot see it
                hold.enter_context(hold_file(path, seconds=setup.timeout / 2))
        _spy = _Spy(setup, fault, outcome, hold.close)
        try:
            yield
        finally:
            _spy = None


class _Spy:
    def __init__(self, setup: Setup, fault: SaveFault, outcome: SaveOutcome, release: Callable[[], None]) -> None:
        self.setup, self.fault, self.outcome, self.release = setup, fault, outcome, release
        self.paths: dict[tuple[int, int], str] = {}  # by device and inode, which survive os.dup
        self.release_at: float | None = None

    def opened(self, descriptor: int, path: Any) -> None:
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            self.paths[status.st_dev, status.st_ino] = _absolute(path)

    def path_of(self, descriptor: Any) -> str | None:
        status = os.fstat(descriptor if isinstance(descriptor, int) else descriptor.fileno())
        return self.paths.get((status.st_dev, status.st_ino))

    def perform(
        self,
        kind: OperationKind,
        call: str,
        path: str,
        run: Callable[[], T],
        destination: str | None = None,
        synced: bool = False,
    ) -> T:
        number = len(self.outcome.operations)
        self.outcome.operations.append(Operation(kind, call, number, path, destination, synced))
        if self.release_at is not None and time.monotonic() > self.release_at:
            self.release()
        if self.fault.action == "full" and self.outcome.fired and kind in ("write", "sync"):
            raise _disk_full(path)
        self.reach(number, "before", path)
        try:
            result = run()
        except OSError as error:
            if self.fault.action == "hold" and getattr(error, "winerror", None) in (5, 32, 33):
                self.outcome.fired = True
                self.release_at = self.release_at or time.monotonic() + HOLD_SECONDS
            raise
        else:
            if kind == "rename" and destination is not None:
                self.paths = {key: destination if known == path else known for key, known in self.paths.items()}
            return result
        finally:
            self.reach(number, "after", path)

    def write(self, path: str, write: Callable[[Any], int], data: Any, synced: bool) -> int:
        number = len(self.outcome.operations)

        def in_halves() -> int:
            whole = bytes(data)
            first = write(whole[: len(whole) // 2])
            self.reach(number, "during", path)
            return first + write(whole[first:])

        split = (self.fault.number, self.fault.moment) == (number, "during")
        return self.perform("write", "write", path, in_halves if split else partial(write, data), synced=synced)

    def reach(self, number: int, moment: Moment, path: str) -> None:
        if self.fault.action in (None, "hold") or (number, moment) != (self.fault.number, self.fault.moment):
            return
        self.outcome.fired = True
        if self.fault.action == "kill":
            _real_open(self.setup.marker("killed"), "wb").close()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))  # TerminateProcess on Windows
        elif self.fault.action == "pause":
            _real_open(self.setup.marker("paused"), "wb").close()
            deadline = time.monotonic() + self.setup.timeout
            while not self.setup.marker("resume").exists() and time.monotonic() < deadline:
                time.sleep(0.002)
        else:
            raise _disk_full(path)


class _WatchedFile(io.FileIO):
    """It sits under the buffer, so it sees a write when the operating system does."""

    def write(self, data: Any, /) -> int:
        if _spy is None or (path := _spy.path_of(self)) is None:
            return super().write(data)
        return _spy.write(path, super().write, data, _writes_through(self))

    def close(self) -> None:
        path = None
        if _spy is not None and not self.closed:
            with suppress(OSError):  # the descriptor may have been closed behind our back
                path = _spy.path_of(self)
        if _spy is None or path is None:
            return super().close()
        return _spy.perform("close", "close", path, super().close)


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
    if _spy is None or not set(mode) & set("wax+"):
        result = _real_open(file, mode, buffering, encoding, errors, newline, closefd, opener)
        if _spy is not None and not isinstance(file, int) and opener is None:
            _spy.opened(result.fileno(), file)  # a file may be opened for reading only to be synced
        return result
    name = file if isinstance(file, int) else os.fspath(file)
    create = partial(_WatchedFile, name, mode.replace("t", ""), closefd, opener)
    if isinstance(file, int) or opener is not None:  # os.open has seen it
        raw = create()
    else:
        raw = _spy.perform("open", "open", _absolute(file), create)
        _spy.opened(raw.fileno(), file)
    if buffering == 0:
        return raw
    size = buffering if buffering > 1 else io.DEFAULT_BUFFER_SIZE
    buffered = io.BufferedRandom(raw, size) if "+" in mode else io.BufferedWriter(raw, size)
    if "b" in mode:
        return buffered
    text = io.TextIOWrapper(buffered, encoding, errors, newline, line_buffering=buffering == 1)
    vars(text)["mode"] = mode
    return text


def _os_open(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
    run = partial(_real_os_open, path, flags, mode, dir_fd=dir_fd)
    if _spy is None:
        return run()
    descriptor = _spy.perform("open", "open", _absolute(path), run) if flags & (os.O_CREAT | os.O_TRUNC) else run()
    _spy.opened(descriptor, path)
    return descriptor


def _os_write(descriptor: int, data: Any) -> int:
    if _spy is None or (path := _spy.path_of(descriptor)) is None:
        return _real_write(descriptor, data)
    return _spy.write(path, partial(_real_write, descriptor), data, _writes_through(descriptor))


def _wrap_by_path(real: Callable[..., T], kind: OperationKind) -> Callable[..., T]:
    @wraps(real)
    def wrapper(*arguments: Any, **options: Any) -> T:
        given = (*arguments, *(options[key] for key in ("path", "src", "dst") if key in options))
        paths = [_absolute(path) for path in given if isinstance(path, str | bytes | os.PathLike)]
        if _spy is None or not paths:
            return real(*arguments, **options)
        destination = paths[1] if len(paths) > 1 else None
        return _spy.perform(kind, real.__name__, paths[0], partial(real, *arguments, **options), destination)

    return wrapper


def _wrap_by_descriptor(real: Callable[..., T], kind: OperationKind) -> Callable[..., T]:
    @wraps(real)
    def wrapper(*arguments: Any, **options: Any) -> T:
        if _spy is None or not arguments or (path := _spy.path_of(arguments[0])) is None:
            return real(*arguments, **options)
        run = partial(real, *arguments, **options)
        return _spy.perform(kind, real.__name__, path, run, synced=_writes_through(arguments[0]))

    return wrapper


def _wrap_sync(real: Callable[[], None]) -> Callable[[], None]:
    return lambda: real() if _spy is None else _spy.perform("sync", "sync", EVERY_FILE, real)


def _wrap_fcntl(real: Callable[..., T], full_sync: int | None) -> Callable[..., T]:
    """On macOS, one of fcntl's commands is the only true sync."""
    as_sync = _wrap_by_descriptor(real, "sync")
    return lambda descriptor, command, *rest: (as_sync if command == full_sync else real)(descriptor, command, *rest)


def _writes_through(descriptor: Any) -> bool:
    if sys.platform == "win32":
        return False
    import fcntl

    return bool(fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_SYNC | os.O_DSYNC))


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))


def _disk_full(path: str) -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)
