"""The code behind a sweep, as digests, so that its results are never taken for those of other code."""

import hashlib
import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from harness.runner.folders import NOT_THE_USERS
from harness.scenario.model import Job
from pytest_rl_harness.files import SUFFIXES, is_run_dir

_CODE = (".py", ".pyx", ".so", ".pyd", ".sh")
_SETTINGS = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".gin", ".xml")
_MOST_ENTRIES = 50_000  # of each root, nearest first: it may be a home folder, or hold a data set
_MOST_BYTES = 2**22  # a larger file is known by its size and its beginning


class Sources(Struct, frozen=True):
    """Digests by path. A file that is added later changes nothing, until one of these changes to use it."""

    code: dict[str, str]
    settings: dict[str, str]
    packages: list[str]  # name and version

    def changed(self) -> str | None:
        """Something that is no longer as it was, in words."""
        if gone := sorted(set(self.packages) - set(_packages())):
            return f"the package {gone[0]}"
        return next(_changed(self.code | self.settings), None)

    def without_outputs(self) -> "Sources":
        """Settings that changed while runs were made are taken for files that the runs write."""
        outputs = set(_changed(self.settings))
        return Sources(self.code, {k: v for k, v in self.settings.items() if k not in outputs}, self.packages)


class CodeWatch:
    """Notices an edit while a sweep runs. It reads only the files whose time has changed."""

    def __init__(self, sources: Sources) -> None:
        self._code = sources.code
        self._times = {path: _time(path) for path in self._code}

    def edited(self) -> str | None:
        touched = {path: digest for path, digest in self._code.items() if _time(path) != self._times[path]}
        return next(_changed(touched), None)


def _time(path: str) -> int | None:
    with suppress(OSError):
        return os.stat(path).st_mtime_ns
    return None


def sources_of(jobs: Iterable[Job], results: Iterable[Path]) -> Sources:
    """Of the folders that the jobs run in and import from, but for the sweep's own `results`."""
    named, projects, libraries = set[Path](), set[Path](), set[Path]()
    for job in jobs:
        files = named_files(job)
        named.update(files)
        projects.update([Path(job.cwd)], (file.parent for file in files if file.suffix == ".py"))
        libraries.update(Path(folder) for folder in job.import_path if not Path(folder, "faulty_envs").is_dir())
    found = named | {file for root in projects | libraries for file in _files_under(root)}
    for path in map(os.path.abspath, results):
        found -= {file for file in found if file.is_relative_to(path) and file.suffix == ".json"}
    code = {file for file in found if file.suffix in _CODE}
    # An empty file is where the shell is about to put our own output.
    settings = {file for file in found - code if os.path.getsize(file)}
    return Sources(digests(code), digests(settings), _packages())


def named_files(job: Job) -> list[Path]:
    """The files that a script's command names, as `train.py` or as `--config=ppo.yaml`."""
    folders = Path(job.cwd), Path(job.cwd, job.source).parent
    words = [word.rpartition("=")[2] for word in job.scenario.command]
    paths = (Path(os.path.abspath(folder / word)) for folder in folders for word in words)
    return [path for path in paths if os.path.isfile(path)]


def digests(files: Iterable[Path]) -> dict[str, str]:
    return {str(file): _digest(str(file)) for file in sorted(files)}


def _changed(known: dict[str, str]) -> Iterator[str]:
    return (path for path, digest in known.items() if _digest(path) != digest)


def _digest(path: str) -> str:
    try:
        with open(path, "rb") as file:
            content = b"%d %s" % (os.fstat(file.fileno()).st_size, file.read(_MOST_BYTES))
    except OSError:
        return "unreadable"
    return hashlib.sha256(content).hexdigest()[:16]


def _files_under(root: Path) -> Iterator[Path]:
    folders, seen = deque([root]), 0
    while folders and seen < _MOST_ENTRIES:
        folder, entries = folders.popleft(), []
        with suppress(OSError):
            entries = list(os.scandir(folder))
        seen += len(entries)
        if folder.name in ("site-packages", "dist-packages", "node_modules") or is_run_dir(folder):
            continue
        if folder != root and any(entry.name in NOT_THE_USERS for entry in entries):
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name.endswith(SUFFIXES):  # each run keeps its own scenario
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(Path(entry.path))
            elif entry.name.endswith(_CODE + _SETTINGS) and os.path.isfile(entry.path):
                yield Path(entry.path)


def _packages() -> list[str]:
    return sorted({found.stem for folder in sys.path for found in Path(folder).glob("*.dist-info")})
