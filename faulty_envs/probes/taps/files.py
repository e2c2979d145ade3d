"""Tell listeners, just before it happens, of each file that the script's Python code changes, reads or lists."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from faulty_envs.probes.taps import audit_hook, native_files
from faulty_envs.probes.taps.patching import Topic, wrap

#: `write` makes the file if need be, and `edit` does not. `move` takes a name away, which `rename` then gives anew.
Kind = Literal["write", "edit", "mkdir", "remove", "move", "rename", "link"]

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_UNNAMED = getattr(os, "O_TMPFILE", None)


class Change(NamedTuple):
    kind: Kind
    given: str  # as the script spelt it
    path: str  # what it would really change: absolute, with links resolved
    source: str = ""  # of a rename or a link: the old name, which is absolute


def change_of(kind: Kind, given: str, source: str = "", *, follows: bool | None = None) -> Change:
    """Unless `follows` says otherwise, a write or an edit follows a link at the path's end, and the rest do not."""
    parent, last = os.path.split(given)
    if follows is None:
        follows = kind in ("write", "edit")
    if follows or last in ("", os.curdir, os.pardir):
        return Change(kind, given, os.path.realpath(given), source)
    return Change(kind, given, os.path.join(os.path.realpath(parent), last), source)


def kind_of_opening(flags: int) -> Kind | None:
    """None if it changes no file that has a name."""
    if not flags & WRITING or (_UNNAMED and flags & _UNNAMED == _UNNAMED):
        return None
    return "write" if flags & os.O_CREAT else "edit"


@functools.cache
def _attach() -> None:
    handlers: dict[str, Callable[..., object]] = {
        "open": _open,
        "os.listdir": _list,
        "os.scandir": _list,
        "os.mkdir": lambda path, _mode, folder=-1: _change("mkdir", path, folder),
        "os.rename": _rename,
        "os.link": _hard_link,
        "os.symlink": _symbolic_link,
        "os.remove": lambda path, folder=-1: _change("remove", path, folder),
        "os.rmdir": lambda path, folder=-1: _change("remove", path, folder),
        "shutil.rmtree": lambda path, folder=-1: _change("edit", path, folder, follows=False),
        "os.truncate": lambda path, _size: _change("edit", path),
        "os.chmod": lambda path, _mode, folder=-1: _change("edit", path, folder),
        "os.chown": lambda path, _user, _group, folder=-1: _change("edit", path, folder),
        "os.utime": lambda path, _times, _ns, folder=-1: _change("edit", path, folder),
        "_winapi.CopyFile2": _copy,
        "sqlite3.connect": _connect,
    }
    for event, handler in handlers.items():
        audit_hook.listen(event, handler)
    native_files.uses.subscribe(_use_natively)


def _watch_looks() -> None:
    wrap("os:stat", _look, everywhere=False)  # or each import would be heard
    if sys.platform == "win32":  # there, these do not go through `os.stat`
        for name in ("exists", "isfile", "isdir"):
            wrap(f"os.path:{name}", _look, everywhere=False)


#: Told the `Change`. An error from a listener stops it, and later listeners do not hear of it.
changes = Topic(_attach)
#: Each of these three is told an absolute path.
reads = Topic(_attach)
listings = Topic(_attach)
misses = Topic(_watch_looks)  # the script asked after it, as `exists` does, and it was not there


def _open(path: Any, _mode: Any, flags: int) -> None:
    if kind := kind_of_opening(flags):
        _change(kind, path)
    elif not flags & WRITING:
        _tell(reads, path)


def _list(path: Any) -> None:
    _tell(listings, os.curdir if path is None else path)


def _rename(source: Any, target: Any, source_folder: int = -1, target_folder: int = -1) -> None:
    moved = _change("move", source, source_folder)
    _change("rename", target, target_folder, source=moved.path if moved else "")


def _hard_link(source: Any, target: Any, source_folder: int = -1, target_folder: int = -1) -> None:
    linked = _change("edit", source, source_folder)  # its second name would be a way to write it
    _change("link", target, target_folder, source=linked.path if linked else "")


def _symbolic_link(source: Any, target: Any, folder: int = -1) -> None:
    _change("link", target, folder, source=os.path.abspath(os.fsdecode(source)))


def _copy(source: Any, target: Any, _flags: int) -> None:
    """How `shutil` copies on Windows, from Python 3.12."""
    _tell(reads, source)
    _change("write", target)


def _connect(database: Any) -> None:
    name = os.fsdecode(database)
    if name.startswith("file:"):
        address = urlsplit(name)
        name = unquote(address.path)
        if any(option in address.query for option in ("mode=ro", "mode=memory", "immutable=1")):
            _tell(reads, name)
            return
    if name not in ("", ":memory:"):
        _change("write", name)


def _use_natively(use: native_files.FileUse, proceed: Callable[[], Any]) -> Any:
    if use.reads:
        audit_hook.unheard(_tell, reads, use.path)
    if use.kind != "load":
        audit_hook.unheard(_change, "write", use.path)
    return proceed()


def _change(
    kind: Kind, path: Any, folder: int | None = -1, *, source: str = "", follows: bool | None = None
) -> Change | None:
    if isinstance(path, int):  # a descriptor, which was heard of when it was opened
        return None
    given = os.fsdecode(path)
    if folder is not None and folder >= 0 and not os.path.isabs(given):
        if sys.platform != "linux":  # only `rmtree` is known to do this, and its root was heard of
            return None
        given = os.path.join(f"/proc/self/fd/{folder}", given)
    if not given or "\0" in given or given.lower() == os.devnull:
        return None
    try:
        change = change_of(kind, given, source, follows=follows)
    except OSError:  # the working folder is gone, and the script's own call will say so
        return None
    changes.tell(change)
    return change


def _tell(topic: Topic, path: Any) -> None:
    if topic.listeners and isinstance(path, (str, bytes, os.PathLike)):
        try:
            absolute = os.path.abspath(os.fsdecode(path))
        except OSError:
            return
        topic.tell(absolute)


def _look(real: Callable[..., Any], path: Any, *arguments: Any, **keywords: Any) -> Any:
    found = None
    try:
        found = real(path, *arguments, **keywords)
        return found
    finally:
        if not found:
            audit_hook.unheard(_tell, misses, path)
