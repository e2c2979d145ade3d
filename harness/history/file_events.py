"""What the file probe journals.

Paths are relative to the script's working folder, or start with `{work}`. Those in the temporary folder are absolute.
"""

import re
from collections.abc import Iterable
from posixpath import dirname

from faulty_envs.probes.files.names import family, is_setting
from harness.history.events import Event


class FileWritten(Event, kw_only=True):
    """The first file of a family that a process wrote, renamed or removed. A folder's path ends in a slash."""

    path: str


class FileRead(Event, kw_only=True):
    path: str
    old: bool = False  # it was there before the process began


class TempMade(Event, kw_only=True):
    """A new file or folder right in the temporary folder. The path is absolute."""

    path: str


class WriteStopped(Event, kw_only=True):
    """A change outside the scratch folder, which did not happen. The path is absolute."""

    path: str

    def __str__(self) -> str:
        return (
            f"the script was stopped before it changed {self.path}, which lies outside its scratch folder; "
            "give it a relative path, or one under {work}"
        )


FileEvent = FileWritten | FileRead | TempMade | WriteStopped


def is_relative(path: str) -> bool:
    return not re.match(r"\{work\}|/|[A-Za-z]:/", path)


def written_paths(events: Iterable[FileWritten]) -> list[str]:
    """The `written` of a later run in a scratch folder."""
    return sorted({event.path for event in events if is_relative(event.path)})


def inherited_files(reads: Iterable[FileRead], writes: Iterable[FileWritten]) -> list[str]:
    """Old files that the script read from among its own outputs, such as yesterday's checkpoint."""
    written = {family(path) for path in written_paths(writes)}
    folders = {dirname(path) for path in written} - {"", ".."}
    old = {read.path for read in reads if read.old and not is_setting(read.path)}
    return sorted(path for path in old if family(path) in written or dirname(family(path)) in folders)
