"""How the returns and the weights fared."""

import math
from typing import NamedTuple

from harness.history import events as ev
from harness.history.model import History
from harness.history.probe_events import Update
from harness.history.returns import worst_agent
from harness.measures import NoSubject


class Look(NamedTuple):
    """The worst agent's mean return at one point of the run."""

    t: float
    steps: int
    value: float


def wanted_return(history: History) -> float:
    if history.scenario.expect.min_return is None:
        raise NoSubject("the scenario sets no min_return")
    return history.scenario.expect.min_return


def looks_at_the_return(history: History) -> list[Look]:
    if "stays_learnt" not in history.scenario.expect.checks:
        raise NoSubject("training goes on past min_return only where the scenario demands this check")
    return _evaluations(history) or _windows(history)


def _evaluations(history: History) -> list[Look]:
    full = (each for each in history.of(ev.Evaluated) if each.purpose in ("score", "later"))
    return [Look(e.t, e.env_steps, -math.inf if e.eval_return is None else e.eval_return) for e in full]


def _windows(history: History) -> list[Look]:
    """Runs of `eval_episodes` episodes that do not overlap, counted back from the last."""
    episodes, size = history.returns.episodes, history.scenario.expect.eval_episodes
    ends = reversed(range(len(episodes), size - 1, -size))
    return [Look(episodes[end - 1].t, episodes[end - 1].steps, worst_agent(episodes[end - size : end])) for end in ends]


def iterations_with_weights(history: History) -> list[ev.Iteration]:
    if seen := [iteration for iteration in history.of(ev.Iteration) if iteration.weights_finite is not None]:
        return seen
    raise NoSubject("the target showed no weights")


def updates_with_weights(history: History) -> list[Update]:
    if seen := [update for update in history.of(Update) if update.finite is not None]:
        return seen
    raise NoSubject("no torch optimizer took a step")
