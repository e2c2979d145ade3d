"""Journal where the script looks for files before its first update. One that looks nowhere cannot resume."""

from __future__ import annotations

import os
import sys
from itertools import islice
from types import FrameType

from faulty_envs import journal
from faulty_envs.probes import frames
from faulty_envs.probes.file_names import is_log, is_module, is_setting, may_be_checkpoint
from faulty_envs.probes.listeners.digests import training
from faulty_envs.probes.listeners.file_journal import own_name
from faulty_envs.probes.taps import files

_MOST_EVENTS = 200
_NOT_THE_SCRIPT = ("importlib", "_frozen_importlib", "linecache", "inspect", "pkg_resources", "ctypes", "zipimport")
_NEAREST_FRAMES = 5
_told: set[str] = set()


def install() -> None:
    files.reads.subscribe(_tell)
    files.misses.subscribe(_tell)
    files.listings.subscribe(lambda path: _tell(path, listed=True))


def _tell(path: str, listed: bool = False) -> None:
    if training.has_updated() or len(_told) >= _MOST_EVENTS:
        return
    name = own_name(path)
    if not name or name in _told or is_module(name) or is_setting(name) or is_log(name) or _is_for_something_else():
        return
    # Libraries look for settings of their own, in the working folder and in hidden ones above all.
    by_the_user = any(not frames.is_installed(frame.f_code.co_filename) for frame in islice(frames.callers(), 1))
    is_hidden = any(part.startswith(".") and part != os.pardir for part in name.split("/"))
    if by_the_user or may_be_checkpoint(name) or (listed and not is_hidden):
        _told.add(name)
        journal.write("sought", path=name, listed=listed)


def _is_for_something_else() -> bool:
    """Such as an import, or making a folder."""
    frame: FrameType | None = sys._getframe()
    while frame and frames.is_ours(frame.f_code.co_filename):
        frame = frame.f_back
    for _ in range(_NEAREST_FRAMES):
        if frame is None:
            break
        is_import = frame.f_globals.get("__name__", "").startswith(_NOT_THE_SCRIPT)
        if is_import or frame.f_code.co_name in ("makedirs", "mkdir"):
            return True
        frame = frame.f_back
    return False
