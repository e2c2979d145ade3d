"""Stop each change of a file that the fence does not allow. Settings: those of `Fence`, and `mirror` and `original`."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import frames
from faulty_envs.probes.file_names import within
from faulty_envs.probes.listeners.file_journal import printable
from faulty_envs.probes.listeners.guard.fence import Answer, Fence
from faulty_envs.probes.taps import files


def install(settings: dict[str, Any]) -> None:
    guard = WriteGuard(settings, journal.write)

    def stop_if_outside(change: files.Change) -> None:
        if not guard.allows(change, frames.users_line):
            message = "rl-harness stopped a write outside {work} and the scratch folder"
            raise PermissionError(errno.EACCES, message, change.path)

    files.changes.subscribe(stop_if_outside)
    files.listings.subscribe(guard.restore_folder)


class WriteGuard:
    def __init__(self, settings: dict[str, Any], write: Callable[..., None]) -> None:
        self.fence, self._write = Fence(settings), write
        self._mirror: str = settings["mirror"]
        self._original: str = settings["original"]

    def allows(self, change: files.Change, who: Callable[[], str]) -> bool:
        """A refusal is journalled, and ends the run. `who` gives the line or the program that asks."""
        answer = self.fence.judge(change)
        if answer is Answer.ALLOW:
            self.restore_folder(os.path.dirname(change.path))
        elif answer is not Answer.SKIP:
            self._write("write_stopped", path=printable(change.path), by=who(), shared=answer is Answer.SHARE)
            self._write("enough")
        return answer is Answer.ALLOW

    def restore_folder(self, folder: str) -> None:
        """An output folder is left out of the mirror, but the script may count on its being there."""
        is_missing = within(folder, self._mirror) and not os.path.lexists(folder)
        if not is_missing or not os.path.isdir(os.path.join(self._original, os.path.relpath(folder, self._mirror))):
            return
        if within(os.path.realpath(folder), self._mirror):
            os.makedirs(folder, exist_ok=True)
