"""What Git ignores, such as data and generated modules, belongs to no commit. So both sides of a sweep get today's."""

import filecmp
import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harness.scenario.model import ScenarioError
from harness.sweep.sources import NOT_THE_USERS

_MOST_FILES, _MOST_BYTES = 2000, 100 * 2**20  # of each ignored file or folder
_BUILT = (".so", ".pyd", ".dll", ".dylib")
_BUILT_FROM = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".pyx", ".pxd", ".rs", ".f90")


def copy_ignored(names: Iterable[str], tree: Path, checkout: Path) -> None:
    """They are copies and not links, so that a run of the baseline cannot write to the user's files."""
    sources = [path.relative_to(checkout) for path in checkout.rglob("*") if path.suffix in _BUILT_FROM]
    edited = next((name for name in sources if not _same(tree / name, checkout / name)), None)
    for name in names:
        files = _files_in(tree / name)
        if files is None:
            print(f"--against: Git ignores {name!a}, which is too large to copy for the baseline", file=sys.stderr)
        for file in files or ():
            if edited and file.suffix in _BUILT:
                cause = f"{edited} has changed since that commit, and {file} is a build of today's"
                raise ScenarioError(f"--against: {cause}; build the commit yourself, and use --save-baseline there")
            copy = checkout / file.relative_to(tree)
            if not os.path.lexists(copy):
                with suppress(OSError):  # a run that needs it fails, and says so
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(file, copy)


def _files_in(path: Path) -> list[Path] | None:
    """Without environments, caches and our own results. None if they are too many."""
    files, size, waiting = list[Path](), 0, [path]
    while waiting:
        path = waiting.pop()
        with suppress(OSError):
            if path.is_file():
                files.append(path)
                size += path.stat().st_size
            elif path.name != "__pycache__" and not path.name.startswith("."):
                entries = os.listdir(path)
                waiting += [] if NOT_THE_USERS.intersection(entries) else [path / entry for entry in entries]
        if len(files) > _MOST_FILES or size > _MOST_BYTES:
            return None
    return files


def _same(today: Path, old: Path) -> bool:
    return not old.is_file() or (today.is_file() and filecmp.cmp(today, old, shallow=False))
