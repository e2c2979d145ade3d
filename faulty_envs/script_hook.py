"""Give the faults to every env of one id that an unchanged script makes through Gymnasium."""

import functools
import re
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import msgspec
from gymnasium.envs import registration

from faulty_envs import journal
from faulty_envs.errors import EnvError
from faulty_envs.injector import Injector
from faulty_envs.spec import FaultSpec
from faulty_envs.worker_numbers import WorkerNumber
from faulty_envs.wrapper import FaultyEnv

ORDERS = "script.json"


class Orders(msgspec.Struct):
    env: str
    faults: FaultSpec

    def cover(self, spec: registration.EnvSpec | None) -> bool:
        """By id, with or without its module or version, or by entry point."""
        if spec is None:
            return False
        entry: Any = spec.entry_point
        reference = f"{entry.__module__}:{entry.__qualname__}" if hasattr(entry, "__qualname__") else entry
        return self.env == reference or self.env.rpartition(":")[2] in (spec.id, re.sub(r"-v\d+$", "", spec.id))


def install(run: Path) -> None:
    orders = msgspec.json.decode((run / ORDERS).read_bytes(), type=Orders)
    journal.current()  # from here on, a hang leaves a stack
    plain_make, plain_make_vec = registration.make, registration.make_vec

    @functools.wraps(plain_make)
    def make(*arguments: Any, **keywords: Any) -> Any:
        env = plain_make(*arguments, **keywords)
        return _ScriptEnv(env, orders.faults, run) if orders.cover(env.unwrapped.spec) else env

    @functools.wraps(plain_make_vec)
    def make_vec(id: Any, num_envs: int = 1, vectorization_mode: Any = None, *arguments: Any, **keywords: Any) -> Any:
        # Left to itself, Gymnasium prefers a native vector env, which has no single envs to break.
        if vectorization_mode is None and isinstance(id, str) and orders.cover(gymnasium.registry.get(id)):
            vectorization_mode = "sync"
        return plain_make_vec(id, num_envs, vectorization_mode, *arguments, **keywords)

    for module in (gymnasium, gymnasium.envs, registration):
        vars(module).update(make=make, make_vec=make_vec)


class _ScriptEnv(FaultyEnv):
    """Live until it is closed, collected or crashed: the env that replaces a crashed one is the same worker."""

    def __init__(self, env: gymnasium.Env[Any, Any], faults: FaultSpec, run: Path) -> None:
        self._faults, self._run, self._number = faults, run, WorkerNumber(run)
        try:
            super().__init__(env, faults, self._number.value, 0)
        except EnvError:
            self._number.release()
            raise

    @property
    def spec(self) -> Any:  # type: ignore[override]
        """Without this wrapper, or `make(env.spec)` would apply it twice."""
        return self.env.spec

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        try:
            if self._number.released:
                before, self._number = self._number.value, WorkerNumber(self._run, self._number.value)
                if self._number.value != before:
                    self._injector = Injector(self._faults, self._number.value, 0)
            return super().reset(seed=seed, options=options)
        except EnvError:
            self._number.release()
            raise

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        try:
            return super().step(action)
        except EnvError:
            self._number.release()
            raise

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._number.release()
