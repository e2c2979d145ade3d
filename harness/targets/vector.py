"""What the adapters of vector envs share: one env for each worker, and the user's own classes."""

import multiprocessing
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

from faulty_envs.convert import suggest
from faulty_envs.errors import ConfigError
from harness.registry.errors import RegistryError
from harness.registry.references import load_reference
from harness.targets.base import Target
from harness.targets.envs import make_env


class VectorTarget(Target):
    first_worker = 0

    class Options(Target.Options, frozen=True):
        start_method: Literal["fork", "forkserver", "spawn"] | None = None
        wrapper: str | None = None  # `module:attr`, called with each faulty env

    def env_functions(self) -> list[Callable[[], Any]]:
        for key in ("num_agents", "envs_per_worker"):
            if getattr(self.scenario, key) != 1:
                raise ConfigError(key, f"must be 1 for target {self.scenario.target}, where a worker is one env")
        if self.options.start_method not in (None, *multiprocessing.get_all_start_methods()):
            raise ConfigError("options.start_method", f"this system has no {self.options.start_method}")
        if self.options.wrapper:
            self.chosen("wrapper", {})
        return [partial(_wrapped_env, worker + 1, self.options.wrapper) for worker in range(self.scenario.workers)]

    def chosen(self, option: str, built_in: Mapping[str, Any]) -> Any:
        """What an option names: one of `built_in`, or the user's `module:attr`."""
        name = getattr(self.options, option)
        if name.lower() in built_in:
            return built_in[name.lower()]
        if built_in and ":" not in name:
            hint = suggest(name, built_in)
            raise ConfigError(f"options.{option}", f"{name!r} is not known, or 'module:attr'; {hint}")
        try:
            return load_reference(name)
        except RegistryError as error:
            raise ConfigError(f"options.{option}", str(error)) from None


def _wrapped_env(worker: int, wrapper: str | None) -> Any:
    env = make_env(worker)
    return load_reference(wrapper)(env) if wrapper else env
