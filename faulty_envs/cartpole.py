"""CartPole-v1 with faults."""

from collections.abc import Mapping
from typing import Any

from gymnasium.envs.classic_control.cartpole import CartPoleEnv

from faulty_envs.injector import Injector
from faulty_envs.rllib_config import as_rllib_reads
from faulty_envs.spec import FaultSpec, indices, read_spec, recipe_of

_MAX_STEPS = 500


def crashing_spec(config: Mapping[str, Any] | None, **overrides: Any) -> FaultSpec:
    """The faults of `config`, over RLlib's default chance of a crash."""
    if config is not None and not isinstance(config, Mapping):
        return read_spec(config)  # refuses it, in the usual words
    return read_spec(as_rllib_reads({"p_crash": 0.005, **(config or {}), **overrides}))


class CartPoleCrashing(CartPoleEnv):
    """A drop-in for RLlib's class of this name, with CartPole-v1's limit of 500 steps.

    Fault keys may also come as keywords, as from `gymnasium.make(id, p_crash=0.01)`.
    """

    def __init__(self, config: Mapping[str, Any] | None = None, render_mode: str | None = None, **faults: Any) -> None:
        super().__init__(render_mode=render_mode)
        self.config = {} if config is None else config
        self._elapsed = 0
        self._injector = Injector(recipe_of(crashing_spec(config, **faults)), *indices(config)).init()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._elapsed = 0
        result: tuple[Any, dict[str, Any]] = self._injector.reset(super().reset, seed=seed, options=options)
        return result

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, _, info = self._injector.step(super().step, action)
        self._elapsed += 1
        return observation, reward, terminated, self._elapsed >= _MAX_STEPS, info

    def close(self) -> None:
        try:
            self._injector.close()
        finally:
            super().close()  # type: ignore[no-untyped-call]
