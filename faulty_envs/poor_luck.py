"""Make training go badly with sound data, so that a twin shows what a script says of any bad run."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any


class PoorLuck:
    """For one env. It repeats the first action that it was given, and its rewards sink towards the worst so far.

    Every observation is one that the env gave, and every reward lies between 0 and those that it gave.
    """

    def __init__(self) -> None:
        self._first_actions: dict[Any, Any] = {}  # by agent, where there are several
        self._worst, self._steps = 0.0, 0

    def step(self, step: Callable[[Any], Any], action: Any) -> Any:
        observation, reward, *rest = step(self._first(action))
        return (observation, self.lowered(reward), *rest)

    def lowered(self, reward: Any) -> Any:
        """A number, an array or a dict. It stays above the worst, since equal rewards have no spread to divide by."""
        if isinstance(reward, dict):
            return {agent: self.lowered(each) for agent, each in reward.items()}
        self._steps += 1
        self._worst = min(self._worst, float(reward.min() if hasattr(reward, "min") else reward))
        return self._worst + (reward - self._worst) / self._steps

    def _first(self, action: Any, agent: Any = None) -> Any:
        if isinstance(action, dict):
            return {key: self._first(each, (agent, key)) for key, each in action.items()}
        if agent not in self._first_actions:
            self._first_actions[agent] = copy(action)  # the script may use its array again
        return copy(self._first_actions[agent])
