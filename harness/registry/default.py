"""The registry that a process shares with its workers without being told to."""

import atexit
import hashlib
import multiprocessing
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.registry.errors import RegistryError
from harness.registry.folder_store import FolderStore
from harness.registry.lookup import Registry


def default_registry() -> Registry:
    """The run's registry inside a run. Elsewhere, one for this process and its `multiprocessing` descendants."""
    if run_dir := os.environ.get("RL_HARNESS_RUN"):
        return Registry(FolderStore(Path(run_dir) / "registry"))
    return Registry(_PrivateFolderStore(_family_folder()))


def register_env(name: str, creator: Callable[..., Any]) -> None:
    """Registers, in the default registry, a function or class that takes no argument or one config."""
    registry = default_registry()
    if not _repeats_parent(registry, f"env/{name}"):
        registry.register_env(name, creator)


def register_policy(name: str, creator: Callable[..., Any]) -> None:
    """Registers a policy's class or factory in the default registry."""
    registry = default_registry()
    if not _repeats_parent(registry, f"policy/{name}"):
        registry.register_policy(name, creator)


def _repeats_parent(registry: Registry, key: str) -> bool:
    """A spawned child runs the main module again, which must not undo what the driver registered since."""
    return getattr(multiprocessing.current_process(), "_inheriting", False) and registry.store.exists(key)


def _family_folder() -> Path:
    # Every start method hands the parent's random authkey to the child. An environment variable would
    # miss the children of a fork server, and workers, that started before the first registration.
    family = hashlib.sha256(b"rl-harness registry" + multiprocessing.current_process().authkey).hexdigest()[:24]
    return Path(tempfile.gettempdir()) / f"rl-harness-registry-{family}"


class _PrivateFolderStore(FolderStore):
    """Entries are unpickled, so in the shared temporary folder nobody else may write them."""

    def put(self, key: str, value: bytes) -> None:
        self.path.mkdir(mode=0o700, exist_ok=True)
        self._check_owner()
        super().put(key, value)

    def get(self, key: str) -> bytes | None:
        value = super().get(key)
        if value is not None:
            self._check_owner()
        return value

    def _check_owner(self) -> None:
        if sys.platform != "win32" and self.path.lstat().st_uid != os.geteuid():
            raise RegistryError(f"the default registry's folder {self.path} belongs to another user")


@atexit.register
def _remove_family_folder(importer: int = os.getpid()) -> None:
    # Neither a multiprocessing child nor a plain fork may take the folder from under the driver.
    if multiprocessing.parent_process() is None and os.getpid() == importer and not _still_starting():
        shutil.rmtree(_family_folder(), ignore_errors=True)


def _still_starting() -> bool:
    """A spawned child that dies while it loads its work has no `parent_process()` yet."""
    return "--multiprocessing-fork" in sys.orig_argv
