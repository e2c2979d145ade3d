"""Faults around any Gymnasium env."""

from typing import Any, SupportsFloat

import gymnasium
import msgspec

from faulty_envs.injector import Config, Injector, indices, read_spec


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
        plain = msgspec.to_builtins(spec) | {"plan": [msgspec.to_builtins(f) for f in spec.plan if f.at != "idle"]}
        gymnasium.utils.RecordConstructorArgs.__init__(self, config=plain, worker_index=worker, vector_index=sub_env)
        gymnasium.Wrapper.__init__(self, env)
        self._injector = Injector(spec, worker, sub_env)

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
