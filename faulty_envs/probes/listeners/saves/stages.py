"""Journal each stage of writing a file that is no log, and let the supervisor pause or fail it there.

A stage comes before an operation, except for `write`, which is the middle of a file's first write.
"""

from __future__ import annotations

import errno
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from faulty_envs.probes import frames, logs, pauses
from faulty_envs.probes.file_names import is_log, is_media, is_weights, promises_rows
from faulty_envs.probes.listeners.digests import training
from faulty_envs.probes.listeners.file_journal import own_name
from faulty_envs.probes.listeners.saves import log_files
from faulty_envs.probes.taps import audit_hook

_CHATTER_ROUNDS, _LARGEST_NOTE = 3, 2048


class _Thread(threading.local):
    in_native_saver = False
    last_stage = 0.0
    saves_in_background = False  # its last step may be a mere note, some updates after the rest


class _Chatter:
    """Code that writes a note, such as a status file, between every two updates is not worth a pause each time."""

    def __init__(self) -> None:
        self._update, self._is_save = -1, False
        self._sites: set[int] = set()
        self._rounds: Counter[int] = Counter()  # by site: how often it ran with no sign of a save

    def covers(self, site: int, hints_at_a_save: bool) -> bool:
        if self._update != training.update_count():
            self._rounds.update(() if self._is_save else self._sites)
            self._update, self._is_save, self._sites = training.update_count(), False, set()
        self._sites.add(site)
        self._is_save = self._is_save or hints_at_a_save
        return not self._is_save and self._rounds[site] >= _CHATTER_ROUNDS


_thread, _chatter = _Thread(), _Chatter()


def name_of(path: Any, folder: int | None = None) -> str | None:
    """How the journal spells it, or None if it has no stages."""
    if not isinstance(path, (str, bytes, os.PathLike)) or _thread.in_native_saver:
        return None
    path = os.fsdecode(path)
    if folder is not None and not os.path.isabs(path):
        if sys.platform != "linux":
            return None
        path = os.path.join(os.readlink(f"/proc/self/fd/{folder}"), path)
    return own_name(os.path.abspath(path))


def may_be_saved(name: str, content: Any = None) -> bool:
    """`content` is the path of a file that shows what this one holds, which outweighs a guess from its name."""
    if promises_rows(name) or is_media(name):
        return False
    if not is_log(name):
        return True
    with audit_hook.hearing(False):
        head = logs.head_of(content) if content else None
    return head is not None and not logs.begins_as_text(head)


@contextmanager
def in_native_saver() -> Iterator[None]:
    """The call has stages as a whole, so what it does through Python has none."""
    _thread.in_native_saver = True
    try:
        yield
    finally:
        _thread.in_native_saver = False


def tell(operation: str, name: str, **fields: Any) -> None:
    """OSError if the supervisor makes the stage fail."""
    site = frames.call_path()
    hints_at_a_save = fields.get("binary") or fields.get("size", 0) > _LARGEST_NOTE or is_weights(name)
    if hints_at_a_save and training.has_updated() and not training.in_the_learners_thread():
        _thread.saves_in_background = True
    if _chatter.covers(site, hints_at_a_save or _thread.saves_in_background):
        return
    training.note_save()
    if training.in_the_learners_thread():
        fields.update(n=training.update_count(), unflushed=log_files.unflushed())
    idle = round(min(time.monotonic() - _thread.last_stage, 1e6), 3)
    fields.update(operation=operation, path=name, site=site, line=frames.users_line(), idle=idle)
    with audit_hook.hearing(True):
        answer = pauses.tell("save_stage", True, **fields)
    _thread.last_stage = time.monotonic()
    if answer != pauses.GO:
        code = getattr(errno, answer)
        error = OSError(code, os.strerror(code), name)
        if code == errno.EACCES:  # as Windows refuses to replace a file that is open elsewhere
            error.strerror = "[WinError 5] Access is denied" if sys.platform != "win32" else "Access is denied"
            setattr(error, "winerror", 5)  # noqa: B010 - only Windows has the attribute
        raise error
