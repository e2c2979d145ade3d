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

    def step(self, step: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """The action is the first argument, or the keyword of that name."""
        if arguments:
            arguments = (self.first(arguments[0]), *arguments[1:])
        elif "action" in keywords:
            keywords["action"] = self.first(keywords["action"])
        observation, reward, *rest = step(*arguments, **keywords)
        return (observation, self.lowered(reward), *rest)

    def lowered(self, reward: Any) -> Any:
        """It stays above the worst, since rewards that are all equal have no spread to divide by."""
        if isinstance(reward, dict):
            return {agent: self.lowered(each) for agent, each in reward.items()}
        if type(reward) in (list, tuple):
            return type(reward)(map(self.lowered, reward))
        if not hasattr(reward, "__float__"):
            return reward
        self._steps += 1
        self._worst = min(self._worst, float(reward.min() if hasattr(reward, "min") else reward))
        return self._worst + (reward - self._worst) / self._steps

    def first(self, action: Any, agent: Any = None) -> Any:
        if isinstance(action, dict):
            return {key: self.first(each, (agent, key)) for key, each in action.items()}
        if agent not in self._first_actions:
            self._first_actions[agent] = _copy(action)  # the script may use its array again
        return _copy(self._first_actions[agent])


def _copy(action: Any) -> Any:
    return action.detach().clone() if hasattr(action, "detach") else copy(action)  # a tensor's copy shares its memory
