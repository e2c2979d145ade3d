"""Journal the files that a script reads and writes. In a scratch folder, also stop it from changing any outside.

Settings: `home`, the folder that paths are journalled relative to, and `work`. In a scratch folder also `mirror`,
the copy and the original of the topmost mirrored folder, and `fence`.
"""

from __future__ import annotations

import errno
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from faulty_envs import journal
from faulty_envs.probes.files import native
from faulty_envs.probes.files.fence import Fence
from faulty_envs.probes.files.names import family, is_module, within

_MOST_EVENTS = 1000  # of each type, in each process
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


_probe: _FileProbe | None = None


def install(settings: dict[str, Any]) -> None:
    global _probe
    _probe = probe = _FileProbe(settings)
    wanted = probe.handlers

    # Python calls this for every `id()`. A bound method would cost several times as much as a function.
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in wanted:
            probe.hear(event, arguments)

    sys.addaudithook(hook)
    native.intercept((*native.SAVERS, *native.OTHER_WRITERS), probe.native_write)
    native.intercept(native.LOADERS, probe.native_read)


def own_name(path: str) -> str | None:
    """How the journal spells an absolute path, or None if it is none of the script's own."""
    return _probe.name(path) if _probe and "__pycache__" not in path else None


class _FileProbe:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._home: str = settings["home"]
        self._work: str = settings["work"]
        self._copy: str = settings["mirror"][0] if "mirror" in settings else ""
        self._original: str = settings["mirror"][1] if "mirror" in settings else ""
        self._fence = Fence(settings["fence"]) if "fence" in settings else None
        self._began = time.time()
        self._told: dict[str, set[str]] = {"file_read": set(), "file_written": set()}
        self._busy = threading.local()
        self.handlers: dict[str, Callable[..., None]] = {
            "open": self._open,
            "os.listdir": self._list,
            "os.scandir": self._list,
            "os.mkdir": self._mkdir,
            "os.rename": self._rename,
            "os.link": self._link,
            "os.symlink": lambda _, link, folder=-1: self._change(link, folder, follow=False),
            "os.remove": lambda path, folder=-1: self._change(path, folder, follow=False),
            "os.rmdir": lambda path, folder=-1: self._change(path, folder, follow=False),
            "shutil.rmtree": lambda path, folder=-1: self._change(path, folder, follow=False),
            "os.truncate": lambda path, _: self._change(path),
            "os.chmod": lambda path, _, folder=-1: self._change(path, folder),
            "os.chown": lambda path, _user, _group, folder=-1: self._change(path, folder),
            "os.utime": lambda path, _times, _ns, folder=-1: self._change(path, folder),
            "sqlite3.connect": self._connect,
        }

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        handler = self.handlers.get(event)
        if handler is None or getattr(self._busy, "now", False):
            return
        self._busy.now = True  # the journal opens files too
        try:
            handler(*arguments)
        finally:
            self._busy.now = False

    def native_write(self, path: str, call: Callable[[], Any]) -> Any:
        self.hear("open", (path, "w", os.O_WRONLY))
        return call()

    def native_read(self, path: str, call: Callable[[], Any]) -> Any:
        self.hear("open", (path, "r", os.O_RDONLY))
        return call()

    def _open(self, path: Any, _mode: Any, flags: int) -> None:
        if flags & _WRITING:
            self._change(path)
        elif not isinstance(path, int):
            self._read(os.fsdecode(path))

    def _list(self, path: Any) -> None:
        if self._copy and path is not None and not isinstance(path, int):
            self._restore_folder(os.path.abspath(os.fsdecode(path)))

    def _mkdir(self, path: Any, _mode: int, folder: int = -1) -> None:
        self._change(path, folder, makes_folder=True)

    def _rename(self, source: Any, target: Any, source_folder: int = -1, target_folder: int = -1) -> None:
        self._change(source, source_folder, follow=False)
        self._change(target, target_folder, follow=False)

    def _link(self, source: Any, target: Any, source_folder: int = -1, target_folder: int = -1) -> None:
        self._change(source, source_folder)  # its second name would be a way round the fence
        self._change(target, target_folder, follow=False)

    def _connect(self, database: Any) -> None:
        name = os.fsdecode(database)
        if name.startswith("file:"):
            address = urlsplit(name)
            if any(option in address.query for option in ("mode=ro", "mode=memory", "immutable=1")):
                return
            name = unquote(address.path)
        if name not in ("", ":memory:"):
            self._change(name)

    def _read(self, given: str) -> None:
        if is_module(given) or given.endswith(".pyc"):
            return
        with suppress(OSError, ValueError):  # the script's own call will meet the same error
            path = os.path.abspath(given)
            name = self.name(path, given)
            if name and not within(path, sys.prefix) and os.path.isfile(path):
                self._tell("file_read", name, old=os.path.getmtime(path) < self._began)

    def _change(self, given: Any, folder: int | None = -1, *, follow: bool = True, makes_folder: bool = False) -> None:
        if isinstance(given, int):  # a descriptor, which was judged when it was opened
            return
        given = os.fsdecode(given)
        if folder is not None and folder >= 0 and not os.path.isabs(given):
            if sys.platform != "linux":  # only `rmtree` is known to do this, and its root was judged
                return
            given = os.path.join(f"/proc/self/fd/{folder}", given)
        if "\0" in given or given.lower() == os.devnull:
            return
        parent, last = os.path.split(given)
        path = os.path.realpath(given) if follow or not last else os.path.join(os.path.realpath(parent), last)
        if "__pycache__" in path.split(os.sep):
            self._judge_bytecode(path)
            return
        if self._fence:
            self._guard(self._fence, path, makes_folder)
            self._restore_folder(os.path.dirname(path))
        # Outside a scratch folder, the name that the script used counts, even if `runs` is a link to another disk.
        name = self.name(path if self._fence else os.path.abspath(given), given)
        if name and name != os.curdir:
            self._tell("file_written", name + "/" if makes_folder else name)

    def _judge_bytecode(self, path: str) -> None:
        """Python goes on in silence without it. Installed libraries keep theirs, or every start would be slow."""
        if self._fence and not {"site-packages", "dist-packages"} & set(path.split(os.sep)):
            raise PermissionError(errno.EACCES, "rl-harness keeps bytecode out of the project", path)

    def _guard(self, fence: Fence, path: str, makes_folder: bool) -> None:
        if fence.allows(path):
            if fence.is_own_temp(path) and not fence.is_own_temp(os.path.dirname(path)) and not os.path.lexists(path):
                journal.write("temp_made", path=path)
        elif not (makes_folder and (os.path.isdir(path) or fence.leads_to_a_cache(path))):
            journal.write("write_stopped", path=_printable(path))
            journal.write("enough")
            raise PermissionError(
                errno.EACCES, "rl-harness stopped a write outside {work} and the scratch folder", path
            )

    def _restore_folder(self, folder: str) -> None:
        """An output folder is left out of the mirror, but the script may count on its being there."""
        is_missing = self._copy and within(folder, self._copy) and not os.path.lexists(folder)
        if is_missing and os.path.isdir(os.path.join(self._original, os.path.relpath(folder, self._copy))):
            os.makedirs(folder, exist_ok=True)

    def name(self, path: str, given: str | None = None) -> str | None:
        given_as_relative = given is not None and not os.path.isabs(given) and not os.path.splitdrive(given)[0]
        if within(path, self._work):
            name = os.path.join("{work}", os.path.relpath(path, self._work))
        elif self._copy and within(path, self._copy):
            name = os.path.relpath(path, self._home)
        elif within(path, os.path.dirname(self._work)):  # the rest of the run directory is ours
            return None
        elif self._fence:
            name = path if self._fence.is_own_temp(path) else ""
        else:
            name = os.path.relpath(path, self._home) if given_as_relative or within(path, self._home) else ""
        return _printable(os.path.normpath(name).replace(os.sep, "/")) if name else None

    def _tell(self, event: str, name: str, **fields: Any) -> None:
        """Once for each family of names."""
        told = self._told[event]
        if family(name) not in told and len(told) < _MOST_EVENTS:
            told.add(family(name))
            journal.write(event, path=name, **fields)


def _printable(path: str) -> str:
    """A name that is not UTF-8 cannot go into JSON as it is."""
    return path.encode("utf-8", "replace").decode()
