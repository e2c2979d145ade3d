"""Gymnasium's vector envs, under random actions."""

from typing import Any, Literal

import gymnasium
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from faulty_envs.errors import ConfigError
from harness.targets.base import Progress
from harness.targets.vector import VectorTarget

_STEPS_PER_ITERATION = 64


class Gymnasium(VectorTarget):
    envs: Any = None

    class Options(VectorTarget.Options, frozen=True):
        vector: str = "async"  # or sync, or `module:attr`
        autoreset_mode: Literal["next_step", "same_step", "disabled"] | None = None

    def start(self) -> None:
        vector, options = self.chosen("vector", {"async": AsyncVectorEnv, "sync": SyncVectorEnv}), self.options
        keywords: dict[str, Any] = {}
        if options.start_method and vector is not SyncVectorEnv:
            keywords["context"] = options.start_method
        if options.autoreset_mode:
            if not hasattr(gymnasium.vector, "AutoresetMode"):
                raise ConfigError("options.autoreset_mode", f"needs Gymnasium 1.1, and this is {gymnasium.__version__}")
            keywords["autoreset_mode"] = gymnasium.vector.AutoresetMode[options.autoreset_mode.upper()]
        self.envs, self._steps = vector(self.env_functions(), **keywords), 0
        self.envs.action_space.seed(self.scenario.seed)

    def train(self) -> Progress:
        if not self._steps:
            self.envs.reset(seed=self.scenario.seed)
        for _ in range(_STEPS_PER_ITERATION):
            _, _, terminated, truncated, _ = self.envs.step(self.envs.action_space.sample())
            if self.options.autoreset_mode == "disabled" and (done := terminated | truncated).any():
                self.envs.reset(options={"reset_mask": done})
        self._steps += _STEPS_PER_ITERATION * self.scenario.workers
        return Progress(self._steps)

    def close(self) -> None:
        if self.envs is not None:
            self.envs.close()
