"""Make the scratch folder pass for the real one.

Settings: `project` and its copy `home`, `bytecode`, a folder that lasts, and `withheld`, the empty files and folders
that stand for what was too large to copy. Where something was `left_out`, that gives the mirror's top and its original.
"""

from __future__ import annotations

import os
import sys
from importlib import _bootstrap_external as importing
from typing import Any

from faulty_envs import journal
from faulty_envs.on_import import when_imported
from faulty_envs.probes import frames
from faulty_envs.probes.file_names import within
from faulty_envs.probes.listeners.file_journal import own_name, printable
from faulty_envs.probes.taps import files


def install(settings: dict[str, Any]) -> None:
    _import_from_the_copy(settings["project"], settings["home"])
    _keep_bytecode_in(settings["bytecode"])
    when_imported("torch._inductor.runtime.cache_dir_utils", _keep_headers_with_the_kernels)
    if settings["withheld"]:
        _tell_of_needs({os.path.normcase(path) for path in settings["withheld"]})
    if settings["left_out"]:
        _tell_of_misses(*settings["left_out"])


def _import_from_the_copy(project: str, home: str) -> None:
    """A module that an editable install or PYTHONPATH finds in the project would write beside its original."""
    for index, folder in enumerate(sys.path):
        is_users = os.path.isabs(folder) and not frames.is_installed(folder) and not within(folder, sys.base_prefix)
        if is_users and within(os.path.realpath(folder), project):
            copy = os.path.normpath(os.path.join(home, os.path.relpath(os.path.realpath(folder), project)))
            if os.path.isdir(copy):
                sys.path[index] = copy


def _keep_bytecode_in(folder: str) -> None:
    """Some installers compile nothing, and the guard lets no script do it in place. Every start would be slow."""
    usual_place = importing.cache_from_source

    def cache_from_source(path: Any, *arguments: Any, **keywords: Any) -> str:
        usual: str = usual_place(path, *arguments, **keywords)
        if not frames.is_installed(usual) or os.access(usual, os.F_OK):
            return usual
        return os.path.join(folder, os.path.splitdrive(usual)[1].lstrip("/\\").replace("__pycache__", "pyc"))

    vars(importing)["cache_from_source"] = cache_from_source


def _keep_headers_with_the_kernels(folders: Any) -> None:
    """Inductor puts its compiled headers in the temporary folder, whatever its variable says."""
    if lasting := os.environ.get("TORCHINDUCTOR_CACHE_DIR"):
        folders.default_cache_dir = lambda: lasting


def _tell_of_misses(mirror: str, original: str) -> None:
    """A file that was left out as output may be an input that the script can do without."""
    told: set[str] = set()

    def see(path: str) -> None:
        if not within(path, mirror) or path in told or os.path.lexists(path):
            return
        told.add(path)
        if os.path.exists(os.path.join(original, os.path.relpath(path, mirror))):
            journal.write("file_missed", path=own_name(path) or "")

    files.reads.subscribe(see)
    files.misses.subscribe(see)


def _tell_of_needs(withheld: set[str]) -> None:
    """The supervisor then starts the script again, with a true copy."""

    def see(path: str) -> None:
        while os.path.normcase(path) not in withheld:
            if path == os.path.dirname(path):
                return
            path = os.path.dirname(path)
        withheld.discard(os.path.normcase(path))
        journal.write("file_needed", path=printable(path))

    files.reads.subscribe(see)
    files.listings.subscribe(see)
    files.misses.subscribe(see)
