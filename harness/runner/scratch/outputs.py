"""Which of the user's files are a script's earlier output, and so stay out of its scratch folder."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import IntEnum
from functools import cache
from pathlib import Path

from faulty_envs.probes.file_names import family, is_module, is_setting


class Hiding(IntEnum):
    """How much is left out. A script that fails for want of an input gets the next."""

    FOLDERS = 0
    FAMILIES = 1  # for a script that keeps input beside its output
    NOTHING = 2  # for one that opens its input for writing, as with a database


class Outputs:
    """A folder that the script writes into starts empty, but for modules and settings.

    A folder of code, such as the working folder, loses only the files that are named like one that it writes. So do
    `caches`, and hidden folders outside the project. The folders of `trunk` are never left out. All under `needed`
    is really copied. The families of `certain` count as written, and are left out whatever the `hiding`.
    """

    def __init__(
        self,
        home: Path,
        written: Iterable[str],
        *,
        certain: Collection[str],
        named: Iterable[Path],
        needed: Iterable[Path],
        trunk: set[Path],
        caches: Iterable[Path],
        hiding: Hiding,
    ) -> None:
        self._home, self._trunk, self._caches, self._hiding = home, trunk, list(caches), hiding
        self._named, self._needed = set(named), set(needed)
        self._holds_needed = {folder for path in self._needed for folder in path.parents}
        self._holds_named = {folder for path in self._named for folder in path.parents}
        self._files: set[Path] = set()
        self._folders: set[Path] = set()
        self._certain = {family(os.path.normpath(home / name)) for name in certain}
        for name in (*written, *certain):
            path = Path(os.path.normpath(home / name))
            (self._folders if name.endswith("/") else self._files).add(path)
            self._folders.update(path.parents)
        self._families: defaultdict[Path, set[str]] = defaultdict(set)
        for path in self._files | self._folders:
            self._families[path.parent].add(family(path.name))
        self._is_emptied = cache(self._decide_emptied)

    def must_be_real(self, path: Path) -> bool:
        """Whether a link would not do: the script writes there, or may look for its own folder from there."""
        if path in self._folders or path in self._files or path in self._holds_named:
            return True
        is_needed = self._needed and (path in self._holds_needed or not self._needed.isdisjoint((path, *path.parents)))
        return bool(is_needed) or (path in self._named and is_module(path.name))

    def leaves_out(self, path: Path) -> bool:
        if self._certain and family(str(path)) in self._certain:
            return True
        if not self._families or self._hiding is Hiding.NOTHING or path in self._trunk or path in self._holds_named:
            return False
        if is_module(path.name) or (path.name.endswith(".lock") and self._is_in_a_cache(path.parent)):
            return False
        if path in self._files:  # even if the command names it, as in `--checkpoint last.pt`
            return not self._is_own_setting(path)
        if path in self._folders:
            return self._is_emptied(path) and _has_entries(path) and all(map(self.leaves_out, path.iterdir()))
        if path in self._named:
            return False
        if self._is_emptied(path.parent) or family(path.name) in self._families.get(path.parent, ()):
            return not _is_input(path)
        return False

    def _is_own_setting(self, path: Path) -> bool:
        """A script may read its settings and write them back."""
        return is_setting(path.name) and (path in self._named or not self._is_emptied(path.parent))

    def _decide_emptied(self, folder: Path) -> bool:
        if self._hiding is not Hiding.FOLDERS or folder not in self._folders or folder in self._trunk:
            return False
        if self._is_in_a_cache(folder):
            return False
        holds_the_script = any(path.parent == folder and is_module(path.name) for path in self._named)
        return not holds_the_script and not (folder / "__init__.py").exists()

    def _is_in_a_cache(self, folder: Path) -> bool:
        """One that holds the whole project is no cache to it."""
        holders = {folder, *folder.parents} - {self._home, *self._home.parents}
        is_hidden = not folder.is_relative_to(self._home) and any(each.name.startswith(".") for each in holders)
        return is_hidden or not holders.isdisjoint(self._caches)


def _has_entries(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and folder.is_dir() and any(folder.iterdir())


def _is_input(path: Path) -> bool:
    """A module, a setting, a package, or a folder that holds nothing else."""
    if not path.is_dir():
        return is_module(path.name) or is_setting(path.name)
    if (path / "__init__.py").exists():
        return True
    if path.is_symlink() or not _has_entries(path):
        return False
    return all(_is_input(entry) for entry in path.iterdir() if entry.name != "__pycache__")
