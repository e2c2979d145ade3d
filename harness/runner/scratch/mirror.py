"""A stand-in for the user's working folder: small files are copied, and the rest is linked."""

import os
import shutil
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path

from faulty_envs.journal import JOURNALS
from harness.history.run_dir import MANIFEST
from harness.runner.scratch.outputs import Outputs

MOST_FILES, MOST_BYTES, LARGEST_COPY = 5000, 100 * 2**20, 4 * 2**20
_ANCESTORS = 3  # how far up `..` still leads to the user's files
_MOST_SIBLINGS = 500
_GIT_FILES = ("HEAD", "config", "index", "packed-refs", "shallow")


class Mirror:
    """`top` stands for `original`, an ancestor of the working folder, and `home` for the working folder itself."""

    def __init__(self, real_home: Path, top: Path) -> None:
        self.real_home, self.top = real_home, top
        self.original = real_home.parents[:_ANCESTORS][-1] if real_home.parents else real_home
        self.home = self.copy_of(real_home)
        self.files: dict[Path, tuple[int, int]] = {}  # each copy and link, with its size and time
        self.folders: list[Path] = []
        self.left_something_out = False
        self._links: dict[Path, Path] = {}  # by the original, where it really lies
        self._files_left, self._bytes_left = MOST_FILES, MOST_BYTES

    def copy_of(self, real: Path) -> Path:
        return self.top / real.relative_to(self.original)

    def build(self, outputs: Outputs) -> None:
        """Level by level, so that the budget goes to what lies nearest."""
        waiting = deque([self.original])
        while waiting:
            folder = waiting.popleft()
            entries = _entries(folder)
            is_ancestor = folder in self.real_home.parents
            needed = is_ancestor or folder == self.real_home or outputs.must_be_real(folder)
            if not needed and len(entries) > self._files_left:
                self._link(folder)
                continue
            self._make_folder(self.copy_of(folder))
            if is_ancestor and len(entries) > _MOST_SIBLINGS:  # such as /tmp
                entries = [path for path in entries if self._leads_home(path) or outputs.must_be_real(path)]
            self._files_left -= len(entries)
            for path in entries:
                with suppress(PermissionError, FileNotFoundError):  # the script could not have read it either
                    if self._place(path, outputs):
                        waiting.append(path)

    def is_outdated_by(self, outputs: Outputs) -> bool:
        """Whether it shows the script something that `outputs` would leave out, or links a folder that it writes."""
        shown = (self.original / path.relative_to(self.top) for path in (*self.files, *self.folders))
        return any(map(outputs.must_be_real, self._links)) or any(map(outputs.leaves_out, shown))

    def through_a_link(self, target: Path) -> str | None:
        """The relative path by which the script can have reached `target`."""
        for link, real in self._links.items():
            if target.is_relative_to(real):
                return Path(os.path.relpath(link / target.relative_to(real), self.real_home)).as_posix()
        return None

    def remove(self) -> None:
        """Leave only what the script wrote."""
        for path, stamp in self.files.items():
            with suppress(OSError):
                if _stamp(path) == stamp:
                    path.unlink()
        for folder in reversed(self.folders):
            with suppress(OSError):
                folder.rmdir()

    def _leads_home(self, path: Path) -> bool:
        return path == self.real_home or path in self.real_home.parents

    def _place(self, path: Path, outputs: Outputs) -> bool:
        """Mirror one entry. True for a folder whose entries are to be mirrored in turn."""
        if self._leads_home(path):
            return True
        if path.name == "__pycache__" or _is_run_directory(path):
            return False
        if path.name == ".git":
            self._borrow_git(path)
            return False
        if outputs.leaves_out(path):
            self.left_something_out = True
            return False
        at_home = path.is_relative_to(self.real_home)
        if path.is_dir():
            is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
            if not is_environment and (outputs.must_be_real(path) or (at_home and not path.is_symlink())):
                return True
            self._link(path)
        elif path.is_file():
            size = path.stat().st_size
            is_small = size <= min(LARGEST_COPY, self._bytes_left) and self._files_left >= 0
            if outputs.must_be_real(path) or (is_small and (at_home or sys.platform == "win32")):
                self._bytes_left -= size
                self._copy(path)
            elif sys.platform != "win32":
                self._link(path)
            elif at_home:  # a link to a file takes a privilege there
                self._copy(path)
        return False

    def _make_folder(self, folder: Path) -> None:
        folder.mkdir()
        self.folders.append(folder)

    def _copy(self, path: Path) -> None:
        copy = self.copy_of(path)
        shutil.copy2(path, copy)
        copy.chmod(copy.stat().st_mode | 0o200)  # or Windows would not remove it
        self.files[copy] = _stamp(copy)

    def _link(self, path: Path) -> None:
        link, real = self.copy_of(path), path.resolve()
        if sys.platform == "win32":
            import _winapi

            try:
                _winapi.CreateJunction(str(real), str(link))
            except OSError:  # not every file system has junctions
                return
        else:
            link.symlink_to(real)
        self.files[link] = _stamp(link)
        self._links[path] = real

    def _borrow_git(self, git: Path) -> None:
        """Scripts ask Git for their commit. They get a repository of their own that borrows the objects."""
        if not (git / "objects").is_dir():
            return
        refs = sorted((git / "refs").rglob("*"))
        for folder in (git, git / "objects", git / "objects/info", git / "refs", *filter(Path.is_dir, refs)):
            self._make_folder(self.copy_of(folder))
        for path in filter(Path.is_file, (*(git / name for name in _GIT_FILES), *refs)):
            self._copy(path)
        alternates = self.copy_of(git / "objects/info/alternates")
        alternates.write_bytes(os.fsencode((git / "objects").as_posix()) + b"\n")
        self.files[alternates] = _stamp(alternates)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _is_run_directory(path: Path) -> bool:
    return os.path.exists(path / MANIFEST) and os.path.isdir(path / JOURNALS)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns
