"""What the file journal and the guard write.

Paths are relative to the script's working folder, or start with `{work}`. Those in the temporary folder are absolute.
"""

import re
from collections.abc import Iterable
from os.path import basename
from posixpath import dirname

from faulty_envs.probes.file_names import family, is_setting
from harness.history.events import Event


class FileWritten(Event, kw_only=True):
    """The first file of a family that a process wrote, renamed or removed. A folder's path ends in a slash."""

    path: str


class FileRead(Event, kw_only=True):
    path: str
    old: bool = False  # it was there before the process began


class FileMissed(Event, kw_only=True):
    """The script looked for something of the user's that its scratch folder had left out."""

    path: str


class TempMade(Event, kw_only=True):
    """Only in run directories of version 2: a new file or folder right in the temporary folder."""

    path: str


class WriteStopped(Event, kw_only=True):
    """A change outside the scratch folder, which did not happen. The path is absolute."""

    path: str
    by: str = ""  # the line, or the program
    shared: bool = False  # it would have been allowed in the run's turn at the shared folders

    def __str__(self) -> str:
        return (
            f"the script was stopped{_in(self.by)} before it changed {self.path}, which lies outside its scratch "
            "folder; give it a relative path, or one under {work}"
        )


class WriteDenied(Event, kw_only=True):
    """A script failed with this line, where the kernel refuses writes and cannot tell us of it."""

    line: str

    def __str__(self) -> str:
        return (
            f"the script may have been stopped at a write outside its scratch folder ({self.line}); "
            "give it a relative path, or one under {work}"
        )


class FileNeeded(Event, kw_only=True):
    """The script looked into an empty stand-in for something that was too large to copy. The path is absolute."""

    path: str

    def __str__(self) -> str:
        return f"the script needs more files than could be copied for it, such as {basename(self.path)}"


class ConnectionStopped(Event, kw_only=True):
    """A connection that was refused. The script goes on, if it can."""

    host: str  # a name, an address, or the path of a Unix socket
    port: int | None
    by: str
    offline: bool = False  # no connection was tried: the library `by` raised an error in its offline mode

    @property
    def place(self) -> str:
        """As `reach` would name it."""
        if self.port is None:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        advice = f"give --reach {self.place}, or list it under `reach`"
        if self.offline:
            return f"{self.by} was kept offline, and raised an error; if test runs may use its server, {advice}"
        name = f" (localhost:{self.port})" if self.host in ("127.0.0.1", "::1") else ""
        return (
            f"a connection to {self.place}{name} was refused{_in(self.by)}, since the script did not start what "
            f"listens there; if test runs may use it, {advice}"
        )


class ListenerSought(Event, kw_only=True):
    """A process waits to hear whether it may connect to this port or Unix socket of its own machine."""

    question: str
    place: int | str


class ProbeFailed(Event, kw_only=True):
    """An error in our own code, inside the script or in the keeper."""

    error: str
    frames: list[str]

    def __str__(self) -> str:
        return f"rl-harness itself failed while it watched the script, which is not to blame: {self.error}"


def _in(line_or_program: str) -> str:
    return f" in {line_or_program}" if line_or_program else ""


_OfTheGuard = WriteStopped | WriteDenied | FileNeeded | ConnectionStopped | ListenerSought | ProbeFailed
FileEvent = FileWritten | FileRead | FileMissed | TempMade | _OfTheGuard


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
