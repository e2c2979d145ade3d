"""Give stages to saves that go through native code, such as `torch.save`, or through another program, such as `cp`.

Neither can be stopped halfway. So the `write` stage comes afterwards, and the supervisor cuts the file short.
"""

from __future__ import annotations

import filecmp
import os
import shlex
import stat
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from faulty_envs.probes.listeners.digests import training
from faulty_envs.probes.listeners.saves import stages
from faulty_envs.probes.taps import native_files, processes

_COPIERS = ("cp", "copy")  # known to write a new file under its final name
_MOST_WORDS = 40


def install() -> None:
    native_files.uses.subscribe(_use_natively)
    native_files.closes.subscribe(_see_close)
    processes.program_starts.subscribe(_see_program)


def _see_program(command: Any, folder: Any) -> Callable[[], bool] | None:
    return _Command(command, folder).tell if training.has_updated() else None


def _use_natively(use: native_files.FileUse, proceed: Callable[[], Any]) -> Any:
    if use.kind == "save" and (name := stages.name_of(use.path)):
        return _save_natively(use.path, name, proceed)
    if use.kind == "open":
        _tell("open", use.path, binary=True)
    return proceed()


def _save_natively(path: str, name: str, proceed: Callable[[], Any]) -> Any:
    stages.tell("open", name, binary=True)
    with stages.in_native_saver():
        if not os.path.lexists(path):  # so that a writer with a temporary file of its own shows by the inode
            with suppress(OSError):
                open(path, "wb").close()
        inode = os.stat(path).st_ino if os.path.exists(path) else None
        result = proceed()
    status = os.stat(path)
    if status.st_ino == inode:
        try:
            stages.tell("write", name, size=status.st_size, binary=True, whole=True)
        except OSError as error:
            stages.tell("close", name, size=os.path.getsize(path), binary=True)
            raise RuntimeError(f"cannot write {path}: {error.strerror}") from None  # as torch does
    stages.tell("close", name, size=status.st_size, binary=True)
    return result


def _see_close(path: str, began_empty: bool) -> None:
    if os.path.isfile(path):
        _tell_whole(path, cut_short=began_empty)


def _tell_whole(path: str, cut_short: bool) -> None:
    """OSError if the supervisor makes the write fail."""
    try:
        if cut_short:
            _tell("write", path, size=os.path.getsize(path), binary=True, whole=True)
    finally:
        _tell("close", path, size=os.path.getsize(path), binary=True, unheld=not cut_short)


def _tell(operation: str, path: str, **fields: Any) -> None:
    name = stages.name_of(path)
    if name and stages.may_be_saved(name, path):
        stages.tell(operation, name, **fields)


def _tell_of_new_name(source: str, path: str) -> None:
    target = stages.name_of(path)
    if target and stages.may_be_saved(target, path):
        stages.tell("link" if os.path.exists(source) else "rename", stages.name_of(source) or "", target=target)


class _Version(NamedTuple):
    inode: int
    size: int
    modified: int


class _Command:
    """The files that its words name, as they were before it ran."""

    def __init__(self, command: Any, folder: Any) -> None:
        self._words = _words(command)
        named = [os.path.abspath(os.path.join(os.fsdecode(folder or ""), word)) for word in self._words[1:]]
        # As in `cp last.pt backups`.
        inside = [os.path.join(named[-1], os.path.basename(path)) for path in named[:-1]]
        self._before = {path: _version(path) for path in (*named, *inside)}

    def tell(self) -> bool:
        """Once it has ended. False if the supervisor makes it fail."""
        try:
            for path, before in self._before.items():
                if (now := _version(path)) and now != before:
                    self._tell_of(path, before, now)
        except OSError:
            return False
        return True

    def _tell_of(self, path: str, before: _Version | None, now: _Version) -> None:
        others = {other: was for other, was in self._before.items() if was and other != path}
        if source := next((other for other, was in others.items() if was == now), None):
            _tell_of_new_name(source, path)
            return
        is_a_copy = any(_version(other) and filecmp.cmp(other, path, shallow=False) for other in others)
        is_in_place = before.inode == now.inode if before else os.path.basename(self._words[0]) in _COPIERS
        # After a second command, half of this file would be a state that never was.
        is_alone = not any(sign in word for word in self._words for sign in "&;|")
        _tell("open", path, binary=True)
        _tell_whole(path, cut_short=is_a_copy and is_in_place and is_alone)


def _words(command: Any) -> list[str]:
    with suppress(TypeError, ValueError):  # the script's own call will have the right words for it
        if isinstance(command, (list, tuple)):
            return [os.fsdecode(word) for word in command[:_MOST_WORDS]]
        return shlex.split(os.fsdecode(command), posix=os.name != "nt")[:_MOST_WORDS]
    return []


def _version(path: str) -> _Version | None:
    with suppress(OSError, ValueError):
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode):
            return _Version(status.st_ino, status.st_size, status.st_mtime_ns)
    return None
