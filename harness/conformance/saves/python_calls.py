"""See and break the file operations that Python code makes. This works on every platform."""

import errno
import mmap
import os
import signal
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from faulty_envs.probes.taps import audit_hook, open_files, patching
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
    "fdatasync": "sync",
    "ftruncate": "write",
    "sendfile": "write",
    "writev": "write",
    "pwrite": "write",
}
_real_open = open
_spy: "_Spy | None" = None
_reads: set[str] | None = None


def install() -> None:
    """Call this before the saver's modules load, so that `from os import replace as move` gets the wrapper too."""
    open_files.subscribe(_OpenFiles())
    for table, around in ((_BY_PATH, _call_by_path), (_BY_DESCRIPTOR, _call_by_descriptor)):
        for name, kind in table.items():
            patching.wrap(f"os:{name}", partial(around, kind))
    patching.wrap("os:sync", _sync_every_file)
    if sys.platform != "win32":
        import_module("fcntl")  # now, and not in the middle of a save
        patching.wrap("fcntl:fcntl", _fcntl, everywhere=False)
    audit_hook.intercept("open", _note_read)
    audit_hook.intercept("mmap.__new__", _note_mapping)


@contextmanager
def noting_reads() -> Iterator[set[str]]:
    """The files that Python opens for reading meanwhile."""
    global _reads
    _reads = set()
    try:
        yield _reads
    finally:
        _reads = None


def _note_read(path: Any, _mode: object, flags: int) -> None:
    if _reads is not None and not isinstance(path, int) and not flags & os.O_WRONLY:
        _reads.add(_absolute(path))


def _note_mapping(descriptor: int, _length: int, access: int, _offset: int) -> None:
    if _spy is not None and access in (mmap.ACCESS_DEFAULT, mmap.ACCESS_WRITE):
        _spy.outcome.mapped += filter(None, [_spy.path_of(descriptor)])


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
        with suppress(OSError):  # anonymous memory has no descriptor, and one may have been closed behind our back
            status = os.fstat(descriptor if isinstance(descriptor, int) else descriptor.fileno())
            return self.paths.get((status.st_dev, status.st_ino))
        return None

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


class _OpenFiles(open_files.Listener):
    def follows(self, file: Any, mode: str) -> bool:
        return _spy is not None  # a file may be opened for reading only to be synced

    def open(self, proceed: Callable[[open_files.Opening], int], opening: open_files.Opening) -> int:
        if _spy is None:
            return proceed(opening)
        if opening.flags & (os.O_CREAT | os.O_TRUNC) or "+" in opening.mode:
            descriptor = _spy.perform("open", "open", _absolute(opening.path), partial(proceed, opening))
        else:
            descriptor = proceed(opening)
        _spy.opened(descriptor, opening.path)
        return descriptor

    def write(self, proceed: Callable[[int, Any], int], descriptor: int, data: Any) -> int:
        if _spy is None or (path := _spy.path_of(descriptor)) is None:
            return proceed(descriptor, data)
        return _spy.write(path, partial(proceed, descriptor), data, _writes_through(descriptor))

    def sync(self, proceed: Callable[[int], None], descriptor: int) -> None:
        _on_descriptor("sync", "fsync", descriptor, partial(proceed, descriptor))

    def close_file(self, proceed: Callable[[int], None], descriptor: int) -> None:
        _on_descriptor("close", "close", descriptor, partial(proceed, descriptor))


def _on_descriptor(kind: OperationKind, call: str, descriptor: Any, run: Callable[[], T]) -> T:
    if _spy is None or (path := _spy.path_of(descriptor)) is None:
        return run()
    return _spy.perform(kind, call, path, run, synced=_writes_through(descriptor))


def _call_by_path(kind: OperationKind, real: Callable[..., T], *arguments: Any, **options: Any) -> T:
    given = (*arguments, *(options[key] for key in ("path", "src", "dst") if key in options))
    paths = [_absolute(path) for path in given if isinstance(path, str | bytes | os.PathLike)]
    if _spy is None or not paths:
        return real(*arguments, **options)
    destination = paths[1] if len(paths) > 1 else None
    return _spy.perform(kind, real.__name__, paths[0], partial(real, *arguments, **options), destination)


def _call_by_descriptor(kind: OperationKind, real: Callable[..., T], *arguments: Any, **options: Any) -> T:
    run = partial(real, *arguments, **options)
    return _on_descriptor(kind, real.__name__, arguments[0], run) if arguments else run()


def _sync_every_file(real: Callable[[], None]) -> None:
    return real() if _spy is None else _spy.perform("sync", "sync", EVERY_FILE, real)


def _fcntl(real: Callable[..., T], descriptor: Any, command: int, *rest: Any) -> T:
    """On macOS, one of fcntl's commands is the only true sync."""
    if command == getattr(sys.modules["fcntl"], "F_FULLFSYNC", None):
        return _call_by_descriptor("sync", real, descriptor, command, *rest)
    return real(descriptor, command, *rest)


def _writes_through(descriptor: Any) -> bool:
    if sys.platform == "win32":
        return False
    import fcntl

    return bool(fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_SYNC | os.O_DSYNC))


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))


def _disk_full(path: str) -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)
