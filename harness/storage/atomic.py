"""Write a file or a folder all or nothing, and outwait whoever holds it on Windows."""

import errno
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

T = TypeVar("T")

PATIENCE = 10.0
TEMPORARY_NAME = re.compile(r"\..*\.(?P<pid>\d+)-[0-9a-f]{12}\.tmp", re.DOTALL)

_ACL = "system.posix_acl_access"
_HELD = {5, 32, 33}  # WinError: access denied, sharing violation, lock violation
_CANNOT_SYNC = {errno.EACCES, errno.EBADF, errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM}


@contextmanager
def atomic_write(
    path: str | os.PathLike[str],
    mode: str = "wb",
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    patience: float = PATIENCE,
) -> Iterator[IO[Any]]:
    """Yield a file that takes the place of `path` when the block ends without an error.

    Text is UTF-8 by default. A symlink is followed and stays a link. While another program holds the
    file (WinError 5, 32 or 33), the replacement is tried again for `patience` seconds.
    """
    if set(mode) - set("bt+") != {"w"}:
        raise ValueError(f"cannot write {path} in mode {mode!r}: the whole file is replaced, so use 'w' or 'wb'")
    if "b" in mode and "+" not in mode:
        mode += "+"  # np.save bypasses a write-only file for C's stdio, where it overlooks a full disk
    target = Path(os.path.realpath(path))
    old = _existing_file(target)
    temporary = temporary_beside(target)
    # Never more open than the old file, even for a moment. The kernel applies the umask.
    permissions = 0o666 if old is None else old.st_mode & 0o777 | 0o600
    with _blaming(target):
        descriptor = os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), permissions)
    try:
        try:
            # The caller gets a duplicate, because wrappers such as TextIOWrapper close what they are given.
            with open(
                temporary,
                mode,
                encoding=encoding or (None if "b" in mode else "utf-8"),
                errors=errors,
                newline=newline,
                opener=lambda _name, _flags: os.dup(descriptor),
            ) as file:
                if "b" in mode:
                    _notice_lost_bytes(file, descriptor, target)
                yield file
            with _blaming(target):
                if old is not None:
                    _copy_permissions(old, descriptor)
                    _copy_attributes(target, descriptor)
                _sync(descriptor)
        finally:
            os.close(descriptor)
        retry_while_held(lambda: os.replace(temporary, target), target, patience)
    except BaseException:
        with suppress(OSError):  # the first error is the one to report
            retry_while_held(temporary.unlink, temporary, patience)
        raise
    _sync_folder(target.parent)


@contextmanager
def atomic_folder(path: str | os.PathLike[str], *, patience: float = PATIENCE) -> Iterator[Path]:
    """Yield an empty folder that appears at `path`, whole, when the block ends without an error.

    `path` must not exist: no portable call swaps two folders, and doing it in two steps would leave a
    moment with neither. Give each version a new name, as `save_checkpoint` does.
    """
    target = Path(os.path.realpath(path))
    if target.exists():
        raise FileExistsError(errno.EEXIST, "a folder cannot be replaced atomically, so use a new name", str(target))
    temporary = temporary_beside(target)
    with _blaming(target):
        temporary.mkdir()
    try:
        yield temporary
        for folder, _, names in os.walk(temporary, topdown=False):
            for name in names:
                _sync_file(Path(folder, name), patience)
            _sync_folder(Path(folder))
        retry_while_held(lambda: os.rename(temporary, target), target, patience)
    except BaseException:
        with suppress(OSError):
            retry_while_held(lambda: shutil.rmtree(temporary), temporary, patience)
        raise
    _sync_folder(target.parent)


def retry_while_held(action: Callable[[], T], path: Path, patience: float = PATIENCE) -> T:
    """Call `action` until Windows stops saying that another program has `path` open."""
    deadline = time.monotonic() + patience
    pause = 0.005
    while True:
        try:
            return action()
        except OSError as error:
            refusal = _refusal(error)
            if refusal is None:
                raise
            left = deadline - time.monotonic()
            if left <= 0:
                raise PermissionError(
                    errno.EACCES,
                    f"gave up on {path} after {patience:g} s of {refusal}, and left it as it was. Probably "
                    "another program holds it open (a virus scanner, an indexer, a sync client or a viewer), "
                    "or it is read-only",
                ) from error
        time.sleep(min(pause, left))
        pause = min(pause * 2, 0.5)


def temporary_beside(target: Path) -> Path:
    """A unique hidden name that says which process made it, and fits even if the target's barely does."""
    return target.with_name(f".{target.name[:24]}.{os.getpid()}-{os.urandom(6).hex()}.tmp")


def _refusal(error: OSError) -> str | None:
    """What to call an error that may come from a hold; None for any other."""
    code = getattr(error, "winerror", None)
    if code in _HELD:
        return f"WinError {code}"
    # Files are opened through the C runtime, which turns all three codes into a bare EACCES.
    return "denied access" if sys.platform == "win32" and code is None and error.errno == errno.EACCES else None


def _existing_file(target: Path) -> os.stat_result | None:
    try:
        status = target.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        code = errno.EISDIR if stat.S_ISDIR(status.st_mode) else errno.EINVAL
        raise OSError(code, "only a regular file can be replaced", str(target))
    return status


@contextmanager
def _blaming(target: Path) -> Iterator[None]:
    """Name the caller's path in an error, not a temporary one that they never heard of."""
    try:
        yield
    except OSError as error:
        error.filename = str(target)
        raise


def _notice_lost_bytes(file: IO[Any], descriptor: int, target: Path) -> None:
    """`ndarray.tofile` borrows the descriptor, overlooks a failed write, and seeks to where it should end."""
    real_fileno, real_seek = file.fileno, file.seek
    lent_at: set[int] = set()  # positions, since the last seek

    def fileno() -> int:
        lent_at.add(file.tell())
        return real_fileno()

    def seek(offset: int, whence: int = os.SEEK_SET, /) -> int:
        was_just_lent = bool(lent_at) and file.tell() in lent_at
        lent_at.clear()
        position = real_seek(offset, whence)
        if was_just_lent:
            file.flush()
            if position > os.fstat(descriptor).st_size:
                raise OSError(errno.ENOSPC, "a native write was cut short, as by a full disk", str(target))
        return position

    vars(file).update(fileno=fileno, seek=seek)


def _copy_permissions(old: os.stat_result, descriptor: int) -> None:
    if sys.platform == "win32":  # the only mode bit there is read-only, and such a file cannot be replaced
        return
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):  # only root may give a file away
            os.fchown(descriptor, owner, group)
    try:
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):  # FAT and some mounts have no modes
            raise


def _copy_attributes(target: Path, descriptor: int) -> None:
    """Linux keeps an ACL in one. Without it, the mode alone could open the file to its whole group."""
    if sys.platform != "linux":
        return
    with suppress(OSError):  # one that the folder gives its new files, and that the old file lacks
        os.removexattr(descriptor, _ACL)
    try:
        names = os.listxattr(target)
    except OSError:  # the file system has none, or the old file has gone
        return
    for name in names:
        if name == _ACL or name.startswith("user."):  # the rest are the system's, and some vouch for the old bytes
            try:
                os.setxattr(descriptor, name, os.getxattr(target, name))
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
                    raise


def _sync(descriptor: int) -> None:
    if sys.platform != "win32":
        import fcntl

        if full_sync := getattr(fcntl, "F_FULLFSYNC", None):  # on macOS, fsync leaves the bytes in the drive's cache
            try:
                fcntl.fcntl(descriptor, full_sync)
                return
            except OSError as error:
                if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):  # as on network file systems
                    raise
    os.fsync(descriptor)


def _sync_file(path: Path, patience: float) -> None:
    if path.is_symlink():
        return
    flags = os.O_RDWR if sys.platform == "win32" else os.O_RDONLY  # Windows flushes only what is open for writing
    _sync_and_close(retry_while_held(lambda: os.open(path, flags), path, patience))


def _sync_and_close(descriptor: int) -> None:
    try:
        _sync(descriptor)
    finally:
        os.close(descriptor)


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut. Windows and some network file systems offer no way to."""
    if sys.platform == "win32":
        return
    try:
        _sync_and_close(os.open(folder, os.O_RDONLY))
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise
