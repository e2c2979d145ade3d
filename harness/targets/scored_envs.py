"""Wrappers with which an adapter's envs keep the score themselves."""

import time
from typing import Any, SupportsFloat

import gymnasium
from pettingzoo.utils.wrappers import BaseParallelWrapper

from faulty_envs import journal
from faulty_envs.score import Score, as_number
from harness.history.events import EvalEpisode, EvalReset, record


class EvaluationScore(Score):
    """Its steps are not training, and an episode that the target walks away from still counts."""

    _began = 0.0

    def begin(self) -> None:
        super().begin()
        self._began = time.perf_counter()
        record(EvalReset())

    def end(self, observation: Any = None, cut: bool = False) -> None:
        for agent, total in enumerate(self.returns if self.length else ()):
            abandoned = time.perf_counter() - self._began if cut else None
            record(EvalEpisode(agent=agent, total=journal.finite(total), abandoned=abandoned))
        self.forget()

    def report(self) -> None:
        self.unreported = 0

    def close(self) -> None:
        self.end(cut=True)

    __del__ = close


class Scored(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gymnasium.Env[Any, Any], score: Score) -> None:
        super().__init__(env)
        self._score = score

    @property
    def spec(self) -> Any:  # type: ignore[override]
        """Without this wrapper, which `make(env.spec)` could not build."""
        return self.env.spec

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._score.begin()
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = observation, reward, terminated, truncated, _ = self.env.step(action)
        self._score.step(reward if type(reward) is float else as_number(reward), terminated or truncated, observation)
        return result

    def close(self) -> None:
        self._score.close()
        self.env.close()  # type: ignore[no-untyped-call]


class ScoredAgents(BaseParallelWrapper):  # type: ignore[misc]
    def __init__(self, env: Any, score: Score) -> None:
        super().__init__(env)
        self._score, self._index = score, {agent: index for index, agent in enumerate(env.possible_agents)}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._score.begin()
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: dict[Any, Any]) -> Any:
        result = self.env.step(actions)
        for agent, reward in result[1].items():
            self._score.returns[self._index[agent]] += as_number(reward)
        self._score.step(0.0, not self.env.agents, result[0])
        return result

    def close(self) -> None:
        self._score.close()
        self.env.close()
