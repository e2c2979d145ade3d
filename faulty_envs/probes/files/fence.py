"""Where a script in a scratch folder may write."""

from __future__ import annotations

import os
import re
from typing import Any

from faulty_envs.probes.files.names import within

# What libraries keep in the temporary folder from one run to the next.
_SHARED_TEMP = re.compile(r"torchinductor|torch_|triton|ray$|wandb|matplotlib|hsperfdata|jax|cuda|numba|__pycache__")


class Fence:
    """Every path is absolute, with its links resolved."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._run: str = settings["run"]
        self._project: str = settings["project"]
        self._caches: list[str] = settings["caches"]
        self._old_in_temp = {folder: set(names) for folder, names in settings["temp"].items()}

    def allows(self, path: str) -> bool:
        if within(path, self._run):
            return True
        nearest = self._nearest(path)
        if nearest is None:
            return path.startswith(("/dev/", "/proc/", "\\\\.\\"))
        if nearest in self._old_in_temp:
            return self.is_own_temp(path) or bool(_SHARED_TEMP.match(_top_name(path, nearest)))
        return nearest in self._caches

    def leads_to_a_cache(self, folder: str) -> bool:
        return any(within(cache, folder) for cache in self._caches)

    def is_own_temp(self, path: str) -> bool:
        """Whether `path` lies in a temporary folder, under a name that is new there and is no library's cache."""
        nearest = self._nearest(path)
        if nearest is None or nearest not in self._old_in_temp or within(path, self._run):
            return False
        name = _top_name(path, nearest)
        return name != os.curdir and name not in self._old_in_temp[nearest] and not _SHARED_TEMP.match(name)

    def _nearest(self, path: str) -> str | None:
        """The nearest decides: a project may lie in the temporary folder, and a cache in the project."""
        holders = [folder for folder in (*self._old_in_temp, *self._caches, self._project) if within(path, folder)]
        return max(holders, key=len, default=None)


def _top_name(path: str, folder: str) -> str:
    return os.path.relpath(path, folder).split(os.sep)[0]
