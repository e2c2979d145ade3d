"""Journal where the script looks for files before its first update. One that looks nowhere cannot resume."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from itertools import islice
from types import FrameType
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import files, frames
from faulty_envs.probes.files.names import is_log, is_module, is_setting, may_be_checkpoint
from faulty_envs.probes.preempt import weights

_MOST_EVENTS = 200
_NOT_THE_SCRIPT = ("importlib", "_frozen_importlib", "linecache", "inspect", "pkg_resources", "ctypes", "zipimport")
_told: set[str] = set()


def install() -> None:
    sys.addaudithook(_hear)
    real_stat = os.stat
    vars(os)["stat"] = _watched(real_stat)
    for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        if real_stat in abilities:
            abilities.add(os.stat)
    if sys.platform == "win32":  # there, these do not go through `os.stat`
        vars(os.path).update({name: _watched(getattr(os.path, name)) for name in ("exists", "isfile", "isdir")})


def _watched(real: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(real)
    def look(path: Any, *arguments: Any, **keywords: Any) -> Any:
        found = None
        try:
            found = real(path, *arguments, **keywords)
            return found
        finally:
            if not found:
                _tell(path)

    return look


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("os.listdir", "os.scandir"):
        _tell(arguments[0] or os.curdir, listed=True)
    elif event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
        _tell(arguments[0])


def _tell(path: Any, listed: bool = False) -> None:
    if weights.has_updated() or len(_told) >= _MOST_EVENTS or not isinstance(path, (str, os.PathLike)):
        return
    name = files.own_name(os.path.abspath(os.fsdecode(path)))
    if not name or name in _told or is_module(name) or is_setting(name) or is_log(name) or _is_for_something_else():
        return
    # Libraries look for settings of their own, in the working folder above all.
    by_the_user = any(not frames.is_installed(frame.f_code.co_filename) for frame in islice(frames.callers(), 1))
    if by_the_user or may_be_checkpoint(name) or (listed and name != os.curdir):
        _told.add(name)
        journal.write("sought", path=name, listed=listed)


def _is_for_something_else() -> bool:
    """Such as an import, or making a folder."""
    frame: FrameType | None = sys._getframe(2)
    for _ in range(6):
        if frame is None:
            break
        is_import = frame.f_globals.get("__name__", "").startswith(_NOT_THE_SCRIPT)
        if is_import or frame.f_code.co_name in ("makedirs", "mkdir"):
            return True
        frame = frame.f_back
    return False
