"""Keep a baseline's run on the code of its commit, and journal each of today's files that reaches it all the same.

The run starts in a checkout, but an editable install, PYTHONPATH or an absolute path leads back to the user's tree.
"""

from __future__ import annotations

import csv
import glob
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import unquote

from faulty_envs import journal
from faulty_envs.probes import frames
from faulty_envs.probes.taps import audit_hook


def install(settings: dict[str, Any]) -> None:
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    places = _Places(settings["tree"], settings["folder"])
    witness = _Witness(places)
    for module in list(sys.modules.values()):
        if type(module) is ModuleType:  # a lazy one would load as it is looked at
            witness.see(vars(module).get("__file__"), is_code=True)
    sys.meta_path.insert(0, _Finder(places, settings["packages"]))
    audit_hook.listen("exec", lambda code: witness.see(getattr(code, "co_filename", None), is_code=True))
    audit_hook.listen("import", lambda _name, file, *_: witness.see(file, is_code=True))  # only if it is compiled
    audit_hook.listen("open", witness.see_opening)
    audit_hook.listen("subprocess.Popen", lambda _program, command, *_: witness.see_command(command))
    audit_hook.listen("os.system", witness.see_command)


class _Places:
    def __init__(self, tree: str, checkout: str) -> None:
        self.tree, self.checkout = Path(tree), Path(checkout)
        others = (Path(os.path.realpath(folder)) for folder in (checkout, journal.run_dir() or checkout, sys.prefix))
        self._not_the_tree = [folder for folder in others if not self.tree.is_relative_to(folder)]

    def in_checkout(self, path: str) -> Path | None:
        """Where the commit would have this path. None if it is not of the user's tree."""
        if frames.is_installed(path) or frames.is_standard(path):  # the environment may be inside the tree
            return None
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.tree) or any(map(real.is_relative_to, self._not_the_tree)):
            return None
        return self.checkout / real.relative_to(self.tree)


class _Finder:
    """Lets the other finders search, and swaps what they find in the tree for the commit's."""

    def __init__(self, places: _Places, packages: dict[str, str]) -> None:
        self._places, self._packages = places, packages

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        others = (each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None:  # it may have been deleted or renamed since the commit
            folders = (self._places.in_checkout(each) for each in path or sys.path if isinstance(each, str))
            return PathFinder.find_spec(name, [str(folder) for folder in folders if folder])
        if not spec.has_location or spec.origin is None:
            return spec
        origin = Path(spec.origin)
        if name in self._packages and frames.is_installed(spec.origin):
            return self._instead_of_a_copy(name, _whole(origin)) or spec
        if (old := self._places.in_checkout(spec.origin)) is None:
            return spec
        if old.is_file():
            return spec_from_file_location(name, old)
        return PathFinder.find_spec(name, [str(_whole(old).parent)]) or spec  # a module that has become a package

    def _instead_of_a_copy(self, name: str, installed: Path) -> ModuleSpec | None:
        """`pip install .` copies the package. The sweep's own runs use that copy, so it must be of today's code."""
        today, old = (root / self._packages[name] for root in (self._places.tree, self._places.checkout))
        if not _differ(today, old):
            return None
        if _differ(today, installed):
            journal.write("wrong_code", path=str(installed), installed=True)
        return PathFinder.find_spec(name, [str(old.parent)])


def _whole(origin: Path) -> Path:
    """A package's folder, or a module's file."""
    return origin.parent if origin.name.startswith("__init__.") else origin


def _differ(one: Path, other: Path) -> bool:
    """In a file that both have."""
    if one.is_dir() and other.is_dir():
        shared = {*os.listdir(one)} & {*os.listdir(other)} - {"__pycache__"}
        return any(_differ(one / name, other / name) for name in shared)
    try:
        if one.samefile(other):  # large data is linked, and must not be read
            return False
        with audit_hook.hearing(False):  # our own reading of today's files is no evidence
            return one.stat().st_size != other.stat().st_size or one.read_bytes() != other.read_bytes()
    except OSError:
        return True


class _Witness:
    def __init__(self, places: _Places) -> None:
        self._places = places
        self._seen: set[tuple[str, bool]] = set()
        self._copies = set(_installed_from(places.tree))

    def see_opening(self, file: object, _mode: object, flags: int) -> None:
        if not flags & os.O_WRONLY:
            self.see(file, is_code=False)

    def see_command(self, command: Any) -> None:
        """Another program's reads are unseen, but not its arguments."""
        words = command if isinstance(command, (list, tuple)) else [command]
        for word in (os.fsdecode(word) for word in words if isinstance(word, (str, bytes, os.PathLike))):
            for part in (word, word.rpartition("=")[2], *re.split(r"[\s=<'\"]", word)):
                if os.path.isabs(part):
                    self.see(part, is_code=False)

    def see(self, file: object, is_code: bool) -> None:
        if not isinstance(file, (str, bytes, os.PathLike)):
            return
        path = os.path.abspath(os.fsdecode(file))
        if (path, is_code) in self._seen or "\0" in path or path.endswith(".pyc"):
            return
        self._seen.add((path, is_code))
        if is_code and path in self._copies and not self._is_unchanged(Path(path)):
            journal.write("wrong_code", path=path, installed=True)
        old = self._places.in_checkout(path)
        if old is None or not os.path.isfile(path):
            return
        # Data that no commit holds is the same for both sides.
        if _differ(Path(path), old) if old.exists() else is_code:
            journal.write("wrong_code", path=path, installed=False)

    def _is_unchanged(self, copy: Path) -> bool:
        """Whichever file of that name it was copied from is the same in the commit and in the tree."""
        tree, checkout = self._places.tree, self._places.checkout
        namesakes = list(checkout.rglob(glob.escape(copy.name)))
        return bool(namesakes) and not any(_differ(old, tree / old.relative_to(checkout)) for old in namesakes)


def _installed_from(tree: Path) -> Iterator[str]:
    """The modules that an installer has copied out of the tree, by its own records."""
    for note in (note for folder in sys.path for note in Path(folder).glob("*.dist-info/direct_url.json")):
        with suppress(OSError, ValueError, KeyError):
            origin = json.loads(note.read_bytes())
            inside = f"{unquote(origin['url'])}/".startswith(f"{unquote(tree.as_uri())}/")
            if inside and not origin.get("dir_info", {}).get("editable"):
                rows = csv.reader(note.with_name("RECORD").read_text(encoding="utf-8").splitlines())
                yield from (os.path.abspath(note.parents[1] / row[0]) for row in rows if row and row[0].endswith(".py"))
