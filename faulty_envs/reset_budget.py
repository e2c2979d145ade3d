"""Count resets across processes, for envs whose resets use something up."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

import gymnasium

from faulty_envs.errors import ResetBudgetExceeded


class ResetBudget:
    """Allows `limit` resets in all, over every env that it wraps, in any process of this machine.

    It can be pickled or captured by an env creator. The count lasts as long as the original object.
    """

    def __init__(self, limit: int) -> None:
        if isinstance(limit, bool) or not isinstance(limit, int) or limit < 0:
            raise ValueError(f"limit: expected a whole number from 0, got {limit!r}")
        self.limit = limit
        self._tickets = Path(tempfile.mkdtemp(prefix="reset-budget-"))
        self._taken = 0
        weakref.finalize(self, _remove, self._tickets, os.getpid())

    @property
    def used(self) -> int:
        """Resets so far, the refused ones too: a trainer may swallow the error, but not this count."""
        return len(os.listdir(self._tickets))

    def wrap(self, env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
        return _Budgeted(env, self)

    def _spend(self) -> None:
        # Creating a file is atomic and needs no lock, which a killed process could take with it.
        while True:
            self._taken += 1
            try:
                (self._tickets / str(self._taken)).touch(exist_ok=False)
                break
            except FileExistsError:
                continue
        if self._taken > self.limit:
            raise ResetBudgetExceeded(f"reset {self._taken} is past the budget of {self.limit}")


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class _Budgeted(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gymnasium.Env[Any, Any], budget: ResetBudget) -> None:
        super().__init__(env)
        self._budget = budget

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._budget._spend()
        return self.env.reset(seed=seed, options=options)
