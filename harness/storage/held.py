"""Hold a file as a virus scanner does: it can be read and written, but not replaced, renamed or deleted."""

import errno
import functools
import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from faulty_envs.probes.taps import audit_hook

_MESSAGES = {
    5: "Access is denied",
    32: "The process cannot access the file because it is being used by another process",
}
_holds: dict[object, tuple[list[Path], float]] = {}  # the files of each hold, and when it ends


@contextmanager
def hold_file(path: str | os.PathLike[str], seconds: float | None = None) -> Iterator[None]:
    """Hold `path`, or every file in that folder, until the block ends or `seconds` have passed.

    On Windows this is a real handle, which stops every process. Elsewhere the same errors are raised from
    the renames and deletions that Python code makes in this process.
    """
    if seconds is not None and not seconds >= 0:
        raise ValueError(f"cannot hold {path} for {seconds} seconds")
    target = Path(path).resolve(strict=True)
    files = [file for file in target.rglob("*") if file.is_file()] if target.is_dir() else [target]
    with (_real_handles if sys.platform == "win32" else _injected_errors)(files, seconds):
        yield


@contextmanager
def _real_handles(files: list[Path], seconds: float | None) -> Iterator[None]:
    with ExitStack() as handles:
        for file in files:
            handles.enter_context(file.open("rb"))  # Python opens without FILE_SHARE_DELETE, as a scanner does
        if seconds is None:
            yield
            return
        timer = threading.Timer(seconds, handles.close)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join(10)


@contextmanager
def _injected_errors(files: list[Path], seconds: float | None) -> Iterator[None]:
    _install_hook()
    key = object()
    _holds[key] = files, math.inf if seconds is None else time.monotonic() + seconds
    try:
        yield
    finally:
        del _holds[key]


@functools.cache
def _install_hook() -> None:
    """The audit hook sees a call however the function was imported."""
    audit_hook.intercept("os.remove", _refuse_removal)
    audit_hook.intercept("os.rename", _refuse_rename)


def _held_now() -> list[Path]:
    return [file for files, until in list(_holds.values()) if time.monotonic() < until for file in files]


def _refuse_removal(name: Any, folder: int) -> None:
    if (held := _held_now()) and _locate(name, folder) in held:
        raise _windows_error(32, name)


def _refuse_rename(source: Any, destination: Any, source_folder: int, destination_folder: int) -> None:
    if not (held := _held_now()):
        return
    moved = _locate(source, source_folder)
    if moved in held:
        raise _windows_error(32, source, destination)
    if _locate(destination, destination_folder) in held or any(moved in file.parents for file in held):
        raise _windows_error(5, source, destination)


def _locate(name: Any, folder_descriptor: int) -> Path:
    """Resolve all but the last part, because these calls act on a link and not on what it points to."""
    path = Path(os.fsdecode(name))
    if folder_descriptor >= 0 and not path.is_absolute():  # as shutil.rmtree calls it
        folder = os.fstat(folder_descriptor)
        for files, _ in list(_holds.values()):
            for parent in {parent for file in files for parent in file.parents}:
                if parent.exists() and os.path.samestat(parent.stat(), folder):
                    return parent / path
        return path
    return path.parent.resolve() / path.name


def _windows_error(code: int, source: Any, destination: Any = None) -> PermissionError:
    error = PermissionError(errno.EACCES, f"[WinError {code}] {_MESSAGES[code]}", source, None, destination)
    setattr(error, "winerror", code)  # noqa: B010 - the attribute exists only on Windows
    return error
