"""Where a script in a scratch folder may write. Every path is absolute, with its links resolved."""

from __future__ import annotations

import os
from enum import Enum, auto
from typing import Any

from faulty_envs.probes.file_names import is_never_compiled, within
from faulty_envs.probes.listeners.guard.ledger import Ledger
from faulty_envs.probes.taps.files import Change

DEVICES = ("/dev", "/proc")
#: Semaphores and shared memory can lie nowhere else, so it is always open.
SHARED_MEMORY = "/dev/shm"


class Answer(Enum):
    ALLOW = auto()
    SKIP = auto()  # refused, but the caller is known to go on without it
    SHARE = auto()  # refused, until the run has its turn at the shared folders
    STOP = auto()


class Fence:
    """Settings, all of them folders:

    - `run` and `temp` are the run's own, and `project` is the user's.
    - `compiled` hold what compilers keep from run to run.
    - In `shared` the run may add names at the top, and in `caches` at any depth, but only while `is_sharing`.
    """

    def __init__(self, settings: dict[str, Any]) -> None:
        self._own: list[str] = [settings["run"], settings["temp"]]
        self._project: str = settings["project"]
        self._compiled: list[str] = settings["compiled"]
        self._shared: list[str] = [*settings["shared"], SHARED_MEMORY]
        self._caches: list[str] = settings["caches"]
        self._is_sharing: bool = settings["is_sharing"]
        self._ledger = Ledger(settings["run"])

    def writable_folders(self) -> list[str]:
        """No change that is allowed lies outside these."""
        open_to_all = [*self._shared, *self._caches] if self._is_sharing else []
        return [*self._own, *self._compiled, *DEVICES, *open_to_all]

    def is_own(self, path: str) -> bool:
        return any(within(path, folder) for folder in self._own) or self._ledger.has_made(path)

    def judge(self, change: Change) -> Answer:
        """What is allowed in a shared folder is entered in the ledger."""
        path = change.path
        if self.is_own(path):
            self._carry_ledger_along(change)
            return Answer.ALLOW
        if _changes_nothing(change):
            return Answer.ALLOW
        if _is_optional(path) and not self._is_compiled(path):
            return Answer.SKIP
        if self._is_compiled(path):
            return Answer.STOP if is_never_compiled(path) else Answer.ALLOW
        if _is_device(path):
            return Answer.ALLOW
        is_new = self._may_be_added(path)
        if not is_new and not self._is_lock_of_a_cache(path):
            return Answer.STOP
        if not self._is_sharing and not within(path, SHARED_MEMORY):
            return Answer.SHARE
        if is_new:
            self._ledger.note_made(path)
            self._carry_ledger_along(change)
        return Answer.ALLOW

    def _is_compiled(self, path: str) -> bool:
        return any(within(path, folder) for folder in self._compiled)

    def _may_be_added(self, path: str) -> bool:
        parent = os.path.dirname(path)
        is_free = parent in self._shared or self._ledger.has_made(parent) or self._is_cached(path)
        return is_free and not os.path.lexists(path)

    def _is_cached(self, path: str) -> bool:
        """The nearest decides: a project may lie in a cache, and a cache in the project."""
        holders = [folder for folder in (self._project, *self._caches) if within(path, folder)]
        return max(holders, key=len, default=self._project) != self._project

    def _is_lock_of_a_cache(self, path: str) -> bool:
        """Libraries take one just to read. It holds nothing."""
        return self._is_cached(path) and path.endswith(".lock") and os.path.isfile(path) and not os.path.getsize(path)

    def _carry_ledger_along(self, change: Change) -> None:
        """A folder that is renamed takes the run's files with it."""
        if change.kind == "rename" and os.path.isdir(change.source) and self._ledger.has_made(change.path):
            for folder, folders, names in os.walk(change.source):
                for old in (os.path.join(folder, name) for name in (*folders, *names)):
                    if self.is_own(old):
                        self._ledger.note_made(os.path.join(change.path, os.path.relpath(old, change.source)))


def _changes_nothing(change: Change) -> bool:
    """The call fails of itself, just as it would with no guard."""
    if change.path.endswith(" (deleted)"):  # how Linux shows an open file that has no name
        return True
    if change.kind in ("mkdir", "link"):
        return os.path.lexists(change.path) or not os.path.isdir(os.path.dirname(change.path))
    if change.kind in ("write", "rename"):
        return not os.path.isdir(os.path.dirname(change.path))
    return not os.path.lexists(change.path)


def _is_optional(path: str) -> bool:
    """Python's bytecode, and the lock under which Git freshens its index as it reads."""
    parts = path.split(os.sep)
    return "__pycache__" in parts or (".git" in parts and parts[-1] == "index.lock")


def _is_device(path: str) -> bool:
    is_on_windows = path.startswith("\\\\.\\")
    return is_on_windows or (any(within(path, folder) for folder in DEVICES) and not within(path, SHARED_MEMORY))
