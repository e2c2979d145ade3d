"""Faults around any Gymnasium env."""

from functools import lru_cache
from typing import Any, SupportsFloat

import gymnasium
import msgspec

from faulty_envs.injector import Injector
from faulty_envs.kinds import KINDS
from faulty_envs.spec import Config, FaultSpec, indices, read_spec, recipe_of


class FaultyEnv(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Wrap `env` in the faults of `config`. Every default is "no fault".

    `worker_index` and `vector_index` default to the config's attributes of those names, or else to 0.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        config: Config = None,
        worker_index: int | None = None,
        vector_index: int | None = None,
    ) -> None:
        spec = read_spec(config)
        worker, sub_env = indices(config, worker_index, vector_index)
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, config=_as_config(spec), worker_index=worker, vector_index=sub_env, _disable_deepcopy=True
        )
        gymnasium.Wrapper.__init__(self, env)
        self._injector = Injector(recipe_of(spec), worker, sub_env).init()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self._injector.reset(self.env.reset, seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        injector = self._injector
        counts = injector.counts
        steps = counts.steps + 1
        if steps >= injector.due:
            return injector.step(self.env.step, action)
        counts.steps = steps
        result = self.env.step(action)
        counts.produced += 1
        return result

    def close(self) -> None:
        try:
            self._injector.close()
        finally:
            self.env.close()  # type: ignore[no-untyped-call]


@lru_cache(maxsize=8)
def _as_config(spec: FaultSpec) -> dict[str, Any]:
    """What makes this wrapper again from an env's spec, outside a run too."""
    plan = [fault for fault in spec.plan if fault.at in KINDS[fault.kind].env_sites]
    config: dict[str, Any] = msgspec.to_builtins(spec)
    return config | {"plan": msgspec.to_builtins(plan)}
