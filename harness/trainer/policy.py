"""The policy as workers run it: a small network in NumPy, over one flat vector of weights."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from harness.registry import default_registry

Array = np.ndarray[Any, Any]

_BUILT_IN = {"mlp": (64, 64), "linear": ()}


class Spaces(NamedTuple):
    observation: Space[Any]
    action: Space[Any]


@dataclass(frozen=True)
class Layout:
    """The flat vector holds the actor's layers, its log standard deviations, and then the critic's layers."""

    inputs: int
    hidden: tuple[int, ...]
    outputs: int
    discrete: bool

    @classmethod
    def of(cls, policy: str, env: Spaces) -> "Layout":
        """A registered policy is a function from the two spaces to the widths of the hidden layers."""
        if not isinstance(env.action, spaces.Discrete | spaces.Box):
            raise TypeError(f"the trainer takes Discrete and Box actions, not {env.action}")
        hidden = _BUILT_IN[policy] if policy in _BUILT_IN else default_registry().policy(policy)(*env)
        discrete = isinstance(env.action, spaces.Discrete)
        return cls(spaces.flatdim(env.observation), tuple(map(int, hidden)), spaces.flatdim(env.action), discrete)

    def _layers(self, outputs: int) -> list[tuple[int, ...]]:
        return [shape for a, b in pairwise((self.inputs, *self.hidden, outputs)) for shape in ((b, a), (b,))]

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [*self._layers(self.outputs), (self.outputs,), *self._layers(1)]

    def split(self, flat: Any) -> tuple[list[Any], Any, list[Any]]:
        """Views of an array or a tensor: actor, log standard deviations, critic."""
        parts, start = [], 0
        for shape in self.shapes:
            parts.append(flat[start : (start := start + math.prod(shape))].reshape(shape))
        middle = len(parts) // 2
        return parts[:middle], parts[middle], parts[middle + 1 :]

    def initial_weights(self, seed: int) -> Array:
        """The output layers start at zero: a random one sometimes balances CartPole untrained."""
        flat = np.zeros(sum(map(math.prod, self.shapes)), np.float32)
        actor, _, critic = self.split(flat)
        random = np.random.default_rng(seed)
        for matrix in (*actor[:-2:2], *critic[:-2:2]):
            matrix[:] = random.normal(size=matrix.shape) / math.sqrt(matrix.shape[1])
        return flat


class Weights(NamedTuple):
    layout: Layout
    version: int
    values: Array


class Policy:
    def __init__(self, weights: Weights, action_space: Space[Any]) -> None:
        actor, self._log_std, _ = weights.layout.split(weights.values)
        *self._hidden, self._last = [(matrix.T, bias) for matrix, bias in zip(actor[::2], actor[1::2], strict=True)]
        self._discrete, self._outputs = weights.layout.discrete, weights.layout.outputs
        self._space: Any = action_space
        self._std = np.exp(self._log_std)

    def _forward(self, x: Array) -> Array:
        for matrix, bias in self._hidden:
            x = np.tanh(x.dot(matrix) + bias)
        result: Array = x.dot(self._last[0]) + self._last[1]
        return result

    def greedy(self, observation: Array) -> Any:
        output = self._forward(observation)
        return output.argmax() if self._discrete else output

    def sample(self, observation: Array, random: np.random.Generator) -> Any:
        output = self._forward(observation)
        if self._discrete:
            return (output + random.gumbel(size=self._outputs)).argmax()
        return output + self._std * random.standard_normal(self._outputs, np.float32)

    def log_probabilities(self, observations: Array, actions: Array) -> Array:
        output = self._forward(observations)
        if self._discrete:
            chosen = output[np.arange(len(actions)), actions]
            return np.asarray(chosen - np.logaddexp.reduce(output, axis=1))
        terms = -0.5 * ((actions - output) / self._std) ** 2 - self._log_std - 0.5 * math.log(2 * math.pi)
        return np.asarray(terms.sum(axis=1))

    def for_env(self, action: Any) -> Any:
        space = self._space
        if self._discrete:
            return int(action) + int(space.start)
        return np.clip(action.reshape(space.shape), space.low, space.high).astype(space.dtype)
