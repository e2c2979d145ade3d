"""Copy what a script has written, and put it back later.

A large file that the script writes under one name and then moves to another is never changed again, so a second name
for it, a hard link, serves as its copy.
"""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG
from typing import NamedTuple

from faulty_envs.probes.file_names import family, is_log, within
from faulty_envs.probes.listeners.guard.fence import SHARED_MEMORY
from faulty_envs.probes.listeners.guard.ledger import Ledger
from harness.history.preempt_events import SaveStage
from harness.runner.scratch.mirror import Mirror
from harness.runner.scratch.surroundings import WORK

# File times are coarse. A change within this many seconds of another may leave the same time.
_TICK = 0.02
_MOST_TO_ORDER = 40
_COPIES = "copies"
_LARGE = 2**20


class _Version(NamedTuple):
    inode: int
    size: int
    modified: int


class _Entry(NamedTuple):
    version: _Version
    mode: int
    changed: int
    copy: Path | None = None  # of a file; it may be longer than `version` says
    link: str = ""


State = dict[Path, _Entry]


def contents(state: State) -> frozenset[tuple[Path, Path | None, int, str]]:
    """Equal for two states that differ in logs and times alone."""
    entries = [(path, entry) for path, entry in state.items() if not is_log(path.name)]
    return frozenset((path, entry.copy, entry.version.size if entry.copy else 0, entry.link) for path, entry in entries)


class LifeOutputs:
    """All in the scratch folder, `{work}` and the temporary folder that we did not put there."""

    def __init__(self, mirror: Mirror, run: Path, temp: Path) -> None:
        self._mirror, self._work, self._store = mirror, run / WORK, run / _COPIES
        self._temp, self._ledger = temp, Ledger(str(run))
        self._our_folders = {*mirror.folders, self._work, self._temp}
        self._copies: dict[_Version, Path] = {}
        self._names = count()
        self._moved: set[str] = set()  # the families that the script has renamed, and those that they became
        self._unfinished: set[Path] = set()  # open, with more to be written
        #: The families that the journals name.
        self.written: set[str] = set()

    def path_of(self, name: str) -> Path:
        """From the journal's spelling."""
        if name.startswith("{work}"):
            return self._work / name.removeprefix("{work}").lstrip("/")
        return Path(os.path.normpath(self._mirror.home / name))

    def see_stage(self, stage: SaveStage) -> None:
        """The script is waiting for our answer."""
        path = self.path_of(stage.path)
        if stage.operation == "rename" and stage.path:
            self._moved.update(family(name) for name in (stage.path, stage.target))
        elif stage.operation == "open":
            self._unfinished.add(path)
            self.unshare(path)
        elif stage.operation == "close" or stage.whole:
            self._unfinished.discard(path)

    def unshare(self, path: Path) -> None:
        """Before a file is changed in place: if its copy is only a link to it, make that a true one."""
        with suppress(FileNotFoundError):
            status = path.lstat()
            if status.st_nlink > 1 and (copy := self._copies.get(_version(status))) and copy.samefile(path):
                copy.unlink()
                shutil.copyfile(path, copy)

    def files(self) -> dict[str, Path]:
        """By the journal's spelling."""
        return {self._name_of(path): path for path, status in self._walk() if S_ISREG(status.st_mode)}

    def copy(self, halve: Path | None = None) -> State:
        """Nothing may be writing. `halve` is a file of which only the first half counts as written."""
        self._store.mkdir(exist_ok=True)
        state: State = {}
        for path, status in sorted(self._walk(), key=lambda item: item[1].st_ctime_ns):  # a link changes that time
            entry = _Entry(_version(status), status.st_mode, status.st_ctime_ns)
            if S_ISLNK(status.st_mode):
                entry = entry._replace(link=os.readlink(path))
            elif S_ISREG(status.st_mode):
                version = entry.version._replace(size=status.st_size // 2) if path == halve else entry.version
                entry = entry._replace(version=version, copy=self._stored(path, entry.version))
            state[path] = entry
        newest = max((entry.version.modified for entry in state.values()), default=0)
        time.sleep(min(max(newest / 1e9 + _TICK - time.time(), 0), _TICK))
        return state

    def put_back(self, state: State) -> None:
        self._unfinished.clear()
        for path, status in reversed(list(self._walk())):
            if S_ISDIR(status.st_mode):
                shutil.rmtree(path / "__pycache__", ignore_errors=True)
                with suppress(OSError):  # it holds a socket, or a file of another job's
                    path.rmdir()
            elif path not in self._mirror.files:
                path.unlink()
        # Scripts pick the newest checkpoint by any of its times, so the order of those is kept.
        in_order = sorted(state.items(), key=lambda item: item[1].changed)
        for index, (path, entry) in enumerate(in_order):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink():  # we are under no guard, and it may lead to the user's own file
                path.unlink()
            if entry.copy:
                self._duplicate(entry.copy, path, entry.version.size, name=self._name_of(path))
            elif entry.link:
                path.symlink_to(entry.link)
            else:
                path.mkdir(exist_ok=True)
            if os.name == "nt" and index >= len(in_order) - _MOST_TO_ORDER:  # there, it is the time of making
                time.sleep(_TICK)
        for index, (path, entry) in enumerate(in_order):
            if index >= len(in_order) - _MOST_TO_ORDER:
                time.sleep(_TICK / 2)
            if not entry.link:
                path.chmod(S_IMODE(entry.mode))
                os.utime(path, ns=(entry.version.modified, entry.version.modified))
            if entry.copy and entry.version.size == entry.copy.stat().st_size:
                self._copies[_version(path.stat())] = entry.copy

    def keep_only(self, states: Iterable[State]) -> None:
        """No other state will be put back."""
        needed = {entry.copy for state in states for entry in state.values()}
        for copy in set(self._copies.values()) - needed:
            copy.unlink()
        self._copies = {version: copy for version, copy in self._copies.items() if copy in needed}

    def remove_large_files(self) -> None:
        """What the last life left shows nothing, since the verdict rests on the journals."""
        for path, status in list(self._walk()):
            if S_ISREG(status.st_mode) and status.st_size > _LARGE and not is_log(path.name):
                with suppress(OSError):
                    path.unlink()

    def discard_copies(self) -> None:
        shutil.rmtree(self._store, ignore_errors=True)

    def _stored(self, path: Path, version: _Version) -> Path:
        if version not in self._copies:
            copy = self._store / str(next(self._names))
            self._duplicate(path, copy, version.size, name=self._name_of(path))
            self._copies[version] = copy
        return self._copies[version]

    def _duplicate(self, source: Path, target: Path, size: int, name: str) -> None:
        """The first `size` bytes of the script's file `name`."""
        is_final = any(f"{family(name)}/".startswith(f"{moved}/") for moved in self._moved)
        if is_final and source not in self._unfinished and source.stat().st_size == size > _LARGE:
            with suppress(OSError):  # on another disk, or one that has no links
                os.link(source, target)
                return
        with source.open("rb") as old, target.open("wb") as new:
            while size > 0 and (chunk := old.read(min(size, _LARGE))):
                size -= new.write(chunk)

    def _name_of(self, path: Path) -> str:
        if path.is_relative_to(self._work):
            return "{work}/" + path.relative_to(self._work).as_posix()
        if path.is_relative_to(self._mirror.top):
            return Path(os.path.relpath(path, self._mirror.home)).as_posix()
        return path.as_posix()

    def _walk(self) -> Iterator[tuple[Path, os.stat_result]]:
        """A folder comes before what it holds."""
        yield from self._in_shared_folders()
        waiting = [self._mirror.top, self._work, self._temp]
        while waiting:
            path = waiting.pop()
            with suppress(FileNotFoundError):
                status = path.lstat()
                if self._mirror.files.get(path) == (status.st_size, status.st_mtime_ns):
                    continue
                if path not in self._our_folders and _can_be_copied(status):
                    yield path, status
                if S_ISDIR(status.st_mode):
                    waiting += (entry for entry in path.iterdir() if entry.name != "__pycache__")

    def _in_shared_folders(self) -> Iterator[tuple[Path, os.stat_result]]:
        for name in self._ledger.made():
            if not within(name, SHARED_MEMORY) or family(name) in self.written:  # not semaphores
                with suppress(FileNotFoundError):
                    if _can_be_copied(status := os.lstat(name)):
                        yield Path(name), status


def _can_be_copied(status: os.stat_result) -> bool:
    return any(is_kind(status.st_mode) for is_kind in (S_ISDIR, S_ISREG, S_ISLNK))


def _version(status: os.stat_result) -> _Version:
    return _Version(status.st_ino, status.st_size, status.st_mtime_ns)
