"""Give stages to saves that go through h5py, or through another program such as `cp` or `mv`.

Neither can be stopped halfway. As for `torch.save`, `write` comes afterwards, and the supervisor cuts the file.
"""

from __future__ import annotations

import filecmp
import functools
import os
import shlex
import stat
import subprocess
import weakref
from contextlib import suppress
from typing import Any, NamedTuple

from faulty_envs.on_import import when_imported
from faulty_envs.probes.listeners.digests import training
from faulty_envs.probes.listeners.saves import saves

_COPIERS = ("cp", "copy")  # known to write a new file under its final name
_MOST_WORDS = 40
_FAILED = 1


def install() -> None:
    when_imported("h5py", lambda h5py: _attach_to_h5py(h5py.File))
    _attach_to_popen(subprocess.Popen)
    real_system = os.system

    @functools.wraps(real_system)
    def system(command: Any) -> int:
        if not training.has_updated():
            return real_system(command)
        watch = _Command(command)
        status = real_system(command)
        return status if status or watch.tell() else _FAILED << (0 if os.name == "nt" else 8)

    vars(os)["system"] = system


def _tell_whole(path: str, cut_short: bool) -> None:
    """OSError if the supervisor makes the write fail."""
    try:
        if cut_short:
            saves.tell_stage("write", path, size=os.path.getsize(path), binary=True, whole=True)
    finally:
        saves.tell_stage("close", path, size=os.path.getsize(path), binary=True, unheld=not cut_short)


def _attach_to_h5py(kind: Any) -> None:
    real_init, real_close = kind.__init__, kind.close

    @functools.wraps(real_init)
    def init(file: Any, name: Any, mode: Any = "r", *arguments: Any, **keywords: Any) -> None:
        if isinstance(name, (str, bytes, os.PathLike)) and mode not in (None, "r"):
            path = os.path.abspath(os.fsdecode(name))
            saves.tell_stage("open", path, binary=True)
            being_written[id(file)] = path, mode == "w" or not os.path.exists(path)
            weakref.finalize(file, being_written.pop, id(file), None)
        real_init(file, name, mode, *arguments, **keywords)

    @functools.wraps(real_close)
    def close(file: Any) -> None:
        real_close(file)
        path, began_empty = being_written.pop(id(file), ("", False))
        if os.path.isfile(path):
            _tell_whole(path, cut_short=began_empty)

    being_written: dict[int, tuple[str, bool]] = {}
    kind.__init__, kind.close = init, close


def _attach_to_popen(kind: Any) -> None:
    real_init, real_wait = kind.__init__, kind.wait
    watches: weakref.WeakKeyDictionary[Any, _Command] = weakref.WeakKeyDictionary()

    @functools.wraps(real_init)
    def init(process: Any, args: Any, *arguments: Any, **keywords: Any) -> None:
        if training.has_updated():
            watches[process] = _Command(args, keywords.get("cwd"))
        real_init(process, args, *arguments, **keywords)

    @functools.wraps(real_wait)
    def wait(process: Any, *arguments: Any, **keywords: Any) -> Any:
        real_wait(process, *arguments, **keywords)
        watch = watches.pop(process, None)
        if watch and not process.returncode and not watch.tell():
            process.returncode = _FAILED
        return process.returncode

    kind.__init__, kind.wait = init, wait


class _Version(NamedTuple):
    inode: int
    size: int
    modified: int


class _Command:
    """The files that its words name, as they were before it ran."""

    def __init__(self, command: Any, folder: Any = None) -> None:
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
            saves.tell_stage("link" if os.path.exists(source) else "rename", source, target=path)
            return
        is_a_copy = any(_version(other) and filecmp.cmp(other, path, shallow=False) for other in others)
        is_in_place = before.inode == now.inode if before else os.path.basename(self._words[0]) in _COPIERS
        # After a second command, half of this file would be a state that never was.
        is_alone = not any(sign in word for word in self._words for sign in "&;|")
        saves.tell_stage("open", path, binary=True)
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
