"""A stand-in for the user's folders: small files are copied, and the rest is linked or withheld."""

import errno
import os
import shutil
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from faulty_envs.journal import JOURNALS
from faulty_envs.probes.file_names import is_module
from harness.history.run_dir import MANIFEST
from harness.runner.scratch.outputs import Outputs

MOST_FILES, MOST_BYTES, LARGEST_COPY = 5000, 100 * 2**20, 4 * 2**20
_SHARE_WITH_LINKS = 5  # a link serves nearly as well as a copy, so a fifth as many files will do
_ANCESTORS = 3  # with no links: how far up `..` still leads to the user's files
_MOST_SIBLINGS = 500
_GIT_FILES = ("HEAD", "config", "index", "packed-refs", "shallow")


class Mirror:
    """`top` stands for `original`, an ancestor of the working folder, and `home` for the working folder itself.

    Links are for a kernel that stops a write through them. With them, `original` is the root, and each folder of
    `others` has a stand-in too. Without them, an empty file or folder stands for what is *withheld*.
    """

    def __init__(self, real_home: Path, top: Path, *, links: bool, others: Iterable[Path] = ()) -> None:
        self.real_home, self.top, self.has_links = real_home, top, links
        ancestors = list(real_home.parents) if links else real_home.parents[:_ANCESTORS]
        self.original = ancestors[-1] if ancestors else real_home
        self.home = self.copy_of(real_home)
        self._places = {real_home, *others} if links else {real_home}
        #: The places, and the folders that lead to them.
        self.trunk = self._places.union(*(place.parents for place in self._places))
        self.files: dict[Path, tuple[int, int]] = {}  # each copy and link, with its size and time
        self.folders: list[Path] = []
        self.left_something_out = False
        self._shown: list[Path] = []  # the originals of those files and folders
        self._not_copied: list[Path] = []
        self._files_left, self._bytes_left = MOST_FILES // (_SHARE_WITH_LINKS if links else 1), MOST_BYTES

    @property
    def withheld(self) -> list[Path]:
        return [] if self.has_links else self._not_copied

    def copy_of(self, real: Path) -> Path:
        return self.top / real.relative_to(self.original)

    def original_of(self, copy: Path) -> Path:
        return self.original / copy.relative_to(self.top)

    def build(self, outputs: Outputs) -> None:
        """Level by level, so that the budget goes to what lies nearest."""
        waiting = deque([(self.original, False)])
        while waiting:
            folder, is_near = waiting.popleft()
            if (entries := self._entries_to_mirror(folder, outputs)) is None:
                self._stand_in(folder, self.copy_of(folder), is_folder=True)
                continue
            copy = self.copy_of(folder)
            self._make_folder(folder)
            # The project is worth copying, and so is a cache that the script writes.
            is_near = (
                is_near or folder == self.real_home or (folder not in self.trunk and folder.parent in self._places)
            )
            self._files_left -= len(entries) if is_near else 0
            for entry in entries:
                path = folder / entry.name
                with suppress(PermissionError, FileNotFoundError):  # the script could not have read it either
                    if self._place(entry, path, copy / entry.name, outputs, is_near):
                        waiting.append((path, is_near))

    def is_outdated_by(self, outputs: Outputs) -> bool:
        """Whether it shows the script something that `outputs` would leave out, or lacks a true copy that it needs."""
        return any(map(outputs.must_be_real, self._not_copied)) or any(map(outputs.leaves_out, self._shown))

    def through_a_link(self, target: Path) -> str | None:
        """The relative path by which the script can have reached `target`."""
        routes = {link: Path(os.path.realpath(link)) for link in self._not_copied} if self.has_links else {}
        leading_there = [link for link, real in routes.items() if target.is_relative_to(real)]
        if not leading_there:
            return None
        link = max(leading_there, key=lambda link: (len(routes[link].parts), link.is_relative_to(self.real_home)))
        return Path(os.path.relpath(link / target.relative_to(routes[link]), self.real_home)).as_posix()

    def remove(self) -> None:
        """Leave only what the script wrote."""
        for path, stamp in self.files.items():
            with suppress(OSError):
                if _stamp(path) == stamp:
                    path.unlink()
        for folder in reversed(self.folders):
            if not folder.is_symlink():
                shutil.rmtree(folder / "__pycache__", ignore_errors=True)
            with suppress(OSError):
                folder.rmdir()

    def _entries_to_mirror(self, folder: Path, outputs: Outputs) -> list[os.DirEntry[str]] | None:
        """None for a folder that is past the budget."""
        if folder not in self.trunk and not outputs.must_be_real(folder):
            entries = _entries(folder, max(self._files_left, 0) + 1)
            return entries if len(entries) <= self._files_left else None
        entries = _entries(folder)
        if folder in self.trunk and folder not in self._places and len(entries) > _MOST_SIBLINGS:  # such as /tmp
            return [each for each in entries if Path(each) in self.trunk or outputs.must_be_real(Path(each))]
        return entries

    def _place(self, entry: os.DirEntry[str], path: Path, copy: Path, outputs: Outputs, is_near: bool) -> bool:
        """Mirror one entry. True for a folder whose entries are to be mirrored in turn."""
        if path in self.trunk:
            return entry.is_dir()
        if entry.name == "__pycache__":
            return False
        if entry.name == ".git":
            self._borrow_git(path)
            return False
        if outputs.leaves_out(path):
            self.left_something_out = True
            return False
        must_be_real = outputs.must_be_real(path)
        if not is_near and not must_be_real and self.has_links:  # unseen, since a look can mount a network drive
            self._stand_in(path, copy, is_folder=False)
        elif entry.is_dir():
            if _is_run_directory(path) or (_leads_back(entry) and not self.has_links):
                return False
            if must_be_real or (is_near and not entry.is_symlink() and not _is_environment(path)):
                return True
            self._stand_in(path, copy, is_folder=True)
        elif entry.is_file():
            is_code = is_module(entry.name) and not self.has_links  # an empty one would import without an error
            if must_be_real or is_code or (is_near and self._fits_the_budget(entry)):
                self._copy(path)
            else:
                self._stand_in(path, copy, is_folder=False)
        return False

    def _fits_the_budget(self, entry: os.DirEntry[str]) -> bool:
        has_room = self._files_left >= 0 or is_module(entry.name)
        return has_room and entry.stat().st_size <= min(LARGEST_COPY, self._bytes_left)

    def _make_folder(self, folder: Path) -> None:
        self.copy_of(folder).mkdir()
        self.folders.append(self.copy_of(folder))
        self._shown.append(folder)

    def _copy(self, path: Path) -> None:
        copy, size = self.copy_of(path), path.stat().st_size
        if size > LARGEST_COPY and 2 * size > shutil.disk_usage(self.top).free:
            raise OSError(errno.ENOSPC, f"a copy of {path} would fill the disk; give --out a folder on a larger one")
        shutil.copy2(path, copy)
        copy.chmod(copy.stat().st_mode | 0o200)  # or Windows would not remove it
        self._bytes_left -= size if size <= LARGEST_COPY else 0
        self.files[copy] = _stamp(copy)
        self._shown.append(path)

    def _stand_in(self, path: Path, copy: Path, *, is_folder: bool) -> None:
        if self.has_links:
            os.symlink(path, copy)
            self.files[copy] = _stamp(copy)
        elif is_folder:
            copy.mkdir()
            self.folders.append(copy)
        else:
            status = path.stat()
            copy.touch()
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
            self.files[copy] = _stamp(copy)
        self._not_copied.append(path)
        self._shown.append(path)

    def _borrow_git(self, git: Path) -> None:
        """Scripts ask Git for their commit. They get a repository of their own that borrows the objects."""
        if not (git / "objects").is_dir():
            return
        refs = sorted((git / "refs").rglob("*"))
        for folder in (git, git / "objects", git / "objects/info", git / "refs", *filter(Path.is_dir, refs)):
            self._make_folder(folder)
        for path in filter(Path.is_file, (*(git / name for name in _GIT_FILES), *refs)):
            self._copy(path)
        alternates = self.copy_of(git / "objects/info/alternates")
        alternates.write_bytes(os.fsencode((git / "objects").as_posix()) + b"\n")
        self.files[alternates] = _stamp(alternates)


def _entries(folder: Path, most: int | None = None) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(islice(entries, most), key=lambda entry: entry.name)
    except OSError:
        return []


def _is_run_directory(path: Path) -> bool:
    return os.path.exists(path / MANIFEST) and os.path.isdir(path / JOURNALS)


def _is_environment(path: Path) -> bool:
    return (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()


def _leads_back(entry: os.DirEntry[str]) -> bool:
    """A link to a folder that holds it has no end."""
    return entry.is_symlink() and Path(entry).parent.resolve().is_relative_to(Path(entry).resolve())


def _stamp(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns
