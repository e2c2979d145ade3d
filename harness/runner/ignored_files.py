"""What no commit holds, such as ignored data and generated modules. Both sides get today's."""

import filecmp
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harness.runner.folders import NOT_THE_USERS
from harness.scenario.model import ScenarioError

_MOST_FILES, _MOST_BYTES = 2000, 100 * 2**20  # of each ignored file or folder
_BUILT = (".so", ".pyd", ".dll", ".dylib")
_BUILT_FROM = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".pyx", ".pxd", ".rs", ".f90")


class IgnoredFiles:
    """Puts them into a checkout as copies, so that no path in it leads to a file of the user's."""

    def __init__(self, tree: Path, checkout: Path) -> None:
        self._tree, self._checkout = tree, checkout
        sources = [path.relative_to(checkout) for path in checkout.rglob("*") if path.suffix in _BUILT_FROM]
        self._edited_source = next((name for name in sources if not _same(tree / name, checkout / name)), None)
        #: By its place in or beside the checkout, each file or folder that was not copied.
        self.not_copied = {checkout.with_name(path.name): path for path in _neighbours(tree)}

    def copy(self, names: Iterable[str]) -> None:
        self._replace_outward_links()  # first, or the copies themselves might be written through one
        for name in names:
            self._bring(self._tree / name, self._checkout / name)

    def link_the_rest(self) -> None:
        """Only for runs that are kept from writing through a link."""
        for place, original in list(self.not_copied.items()):
            with suppress(OSError):  # on Windows, a link takes a privilege
                place.parent.mkdir(parents=True, exist_ok=True)
                place.symlink_to(original, original.is_dir())
                del self.not_copied[place]

    def _replace_outward_links(self) -> None:
        """A commit may hold a link such as `runs -> /data/runs`, or `data -> ../data`."""
        for link in [path for path in self._checkout.rglob("*") if path.is_symlink()]:
            if not Path(os.path.realpath(link)).is_relative_to(self._checkout):
                original = self._tree / link.parent.relative_to(self._checkout) / os.readlink(link)
                link.unlink()
                self._bring(original, link)

    def _bring(self, original: Path, place: Path) -> None:
        real = Path(os.path.realpath(original))
        in_commit = self._checkout / real.relative_to(self._tree) if real.is_relative_to(self._tree) else place
        if in_commit != place:  # a link to something else in the tree, of which the commit has its own
            with suppress(OSError):
                place.parent.mkdir(parents=True, exist_ok=True)
                place.symlink_to(in_commit, real.is_dir())
            return
        contents = _contents(real)
        self._refuse_a_stale_build(real.rglob("*") if contents is None and real.is_dir() else contents or [real])
        if contents is None:
            self.not_copied[place] = real
        for path in contents or ():
            with suppress(OSError):  # a run that needs it fails, and says so
                _copy(path, place / path.relative_to(real))

    def _refuse_a_stale_build(self, files: Iterable[Path]) -> None:
        if self._edited_source and (built := next((file for file in files if file.suffix in _BUILT), None)):
            cause = f"{self._edited_source} has changed since that commit, and {built} is a build of today's"
            raise ScenarioError(f"--against: {cause}; build the commit yourself, and use --save-baseline there")


def _neighbours(tree: Path) -> list[Path]:
    """As `../data`. A folder such as /tmp has too many."""
    with suppress(OSError):
        entries = [path for path in tree.parent.iterdir() if Path(os.path.realpath(path)) != tree]
        return entries if len(entries) <= _MOST_FILES else []
    return []


def _contents(root: Path) -> list[Path] | None:
    """Files and folders, without environments, bytecode and our own results. None if they are too many."""
    found, size, waiting = list[Path](), 0, [root]
    while waiting:
        path = waiting.pop()
        with suppress(OSError):
            if path.is_file():
                found.append(path)
                size += path.stat().st_size
            elif path.name not in ("__pycache__", ".git") and NOT_THE_USERS.isdisjoint(entries := os.listdir(path)):
                found.append(path)
                waiting += [path / entry for entry in entries]
        if len(found) > _MOST_FILES or size > _MOST_BYTES:
            return None
    return found


def _copy(path: Path, copy: Path) -> None:
    if path.is_dir():
        copy.mkdir(parents=True, exist_ok=True)
    elif not os.path.lexists(copy):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)


def _same(today: Path, old: Path) -> bool:
    return not old.is_file() or (today.is_file() and filecmp.cmp(today, old, shallow=False))
