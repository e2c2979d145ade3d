"""Journal the files that a script reads and writes.

Settings: `home`, the folder that paths are journalled relative to, and `work`. In a scratch folder also `mirror`, the
top of the mirror, and `temp`, the run's own temporary folder.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.file_names import family, is_module, within
from faulty_envs.probes.listeners.guard.ledger import Ledger
from faulty_envs.probes.taps import files

_MOST_EVENTS = 1000  # of each type, in each process

_installed: FileJournal | None = None


def install(settings: dict[str, Any]) -> None:
    global _installed
    _installed = FileJournal(settings, journal.write)
    files.changes.subscribe(_installed.see_change)
    files.reads.subscribe(_installed.see_read)


def own_name(path: str) -> str | None:
    """How the journal spells an absolute path, or None if it is none of the script's own."""
    return _installed.name(path) if _installed else None


class FileJournal:
    def __init__(self, settings: dict[str, Any], write: Callable[..., None]) -> None:
        self._home: str = settings["home"]
        self._work: str = settings["work"]
        self._mirror: str | None = settings.get("mirror")
        self._temp: str = settings.get("temp", "")
        self._run = os.path.dirname(self._work)
        self._ledger, self._write = Ledger(self._run), write
        self._began = time.time()
        self._told: dict[str, set[str]] = {"file_read": set(), "file_written": set()}

    def see_change(self, change: files.Change) -> None:
        if self._mirror:
            name = self.name(change.path)
        else:  # the name that the script used counts, even if `runs` is a link to another disk
            name = self.name(os.path.abspath(change.given), is_relative=not os.path.isabs(change.given))
        if name and name != os.curdir:
            self._tell("file_written", name + "/" if change.kind == "mkdir" else name)

    def see_read(self, path: str) -> None:
        if is_module(path) or path.endswith(".pyc") or within(path, sys.prefix):
            return
        with suppress(OSError, ValueError):  # the script's own call will meet the same error
            if (name := self.name(path)) and os.path.isfile(path):
                self._tell("file_read", name, old=os.path.getmtime(path) < self._began)

    def name(self, path: str, is_relative: bool = False) -> str | None:
        if "__pycache__" in path:
            return None
        if within(path, self._work):
            name = os.path.join("{work}", os.path.relpath(path, self._work))
        elif self._mirror and within(path, self._mirror):
            name = os.path.relpath(path, self._home)
        elif within(path, self._run):  # the rest of the run directory is ours
            return None
        elif self._mirror and (within(path, self._temp) or self._ledger.has_made(path)):
            name = path
        elif not self._mirror and (is_relative or within(path, self._home)):
            name = os.path.relpath(path, self._home)
        else:
            return None
        return printable(os.path.normpath(name).replace(os.sep, "/"))

    def _tell(self, event: str, name: str, **fields: Any) -> None:
        """Once for each family of names."""
        told = self._told[event]
        if family(name) not in told and len(told) < _MOST_EVENTS:
            told.add(family(name))
            self._write(event, path=name, **fields)


def printable(path: str) -> str:
    """A name that is not UTF-8 cannot go into JSON as it is."""
    return path.encode("utf-8", "replace").decode()
