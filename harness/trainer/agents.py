"""One interface to Gymnasium and PettingZoo envs, by agent number, and the test for corrupt data."""

import math
from typing import Any

import numpy as np
from gymnasium import Env, Space, spaces

from harness.trainer.errors import CorruptDataError
from harness.trainer.policy import Array, Spaces

#: Observation, reward, terminated, truncated.
Outcome = tuple[Any, Any, bool, bool]
_BYTE = np.dtype(np.uint8)


class Agents:
    """All agents share one policy, so they must share their spaces."""

    def __init__(self, env: Any) -> None:
        self.env, self._single = env, isinstance(env, Env)
        self._names = [None] if self._single else list(env.possible_agents)
        self.count = len(self._names)
        if self._single:
            self.spaces = Spaces(env.observation_space, env.action_space)
        else:
            self.spaces, *others = (Spaces(env.observation_space(a), env.action_space(a)) for a in self._names)
            if any(other != self.spaces for other in others):
                raise TypeError("the agents share one policy, so they must have the same spaces")
        self._shape = self.spaces.observation.shape if isinstance(self.spaces.observation, spaces.Box) else None

    def reset(self, seed: int | None) -> dict[int, Any]:
        observations = self.env.reset(seed=seed)[0]
        if self._single:
            return {0: observations}
        return {number: observations[name] for number, name in enumerate(self._names) if name in self.env.agents}

    def step(self, actions: dict[int, Any]) -> dict[int, Outcome]:
        if self._single:
            return {0: self.env.step(actions[0])[:4]}
        seen, rewards, terminated, truncated, _ = self.env.step({self._names[n]: a for n, a in actions.items()})
        named = ((number, name) for number, name in enumerate(self._names) if name in seen)
        return {n: (seen[name], rewards.get(name, 0.0), terminated[name], truncated[name]) for n, name in named}

    def vector(self, observation: Any) -> Array:
        """A flat copy, since some envs write each observation into the same array. Images stay bytes."""
        if self._shape is not None:
            if isinstance(observation, np.ndarray) and observation.dtype == _BYTE and observation.shape == self._shape:
                return observation.flatten()
            flat = np.array(observation, np.float32)
            if flat.shape == self._shape and math.isfinite(np.vdot(flat, flat)):
                return flat.ravel()
        _check(self.spaces.observation, observation)
        return np.asarray(spaces.flatten(self.spaces.observation, observation), np.float32)


def finite_reward(reward: Any) -> float:
    if not math.isfinite(value := float(reward)):
        raise CorruptDataError(f"the reward is not finite: {value}")
    return value


def _check(space: Space[Any], observation: Any) -> None:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key in space.spaces if isinstance(space, spaces.Dict) else range(len(space)):
            _check(space[key], observation[key])  # type: ignore[index]
    elif space.shape is not None:
        array = np.asarray(observation, np.float32)
        if array.shape != space.shape:
            raise CorruptDataError(f"the observation has shape {array.shape}, not {space.shape}")
        if not np.isfinite(array).all():
            raise CorruptDataError("the observation is not finite")
