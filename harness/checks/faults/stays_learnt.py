import math
from typing import NamedTuple

from harness.checks.common import counted
from harness.history import events as ev
from harness.history.model import History
from harness.history.returns import worst_agent
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed

# Returns are noisy. These shares of min_return's size may be lost: at the end, and on the way there.
_AT_THE_END, _ON_THE_WAY = 0.2, 0.5


class _Score(NamedTuple):
    t: float
    steps: int
    value: float


def stays_learnt(history: History) -> Finding:
    """Once the return has reached `min_return`, it does not collapse."""
    wanted = history.scenario.expect.min_return
    if "stays_learnt" not in history.scenario.expect.checks:
        return not_applicable("training goes on past min_return only where the scenario demands this check")
    if wanted is None:
        return not_applicable("the scenario sets no min_return")
    scores = _evaluations(history) or _windows(history)
    reached = next((index for index, score in enumerate(scores) if score.value >= wanted), None)
    if reached is None:
        return inconclusive(f"the return never reached {wanted:g}")
    first, later = scores[reached], scores[reached + 1 :]
    if history.target.script and (ruined := history.returns.not_finite_at_the_end):
        reason = f"the return was {first.value:.1f} after {first.steps:,} steps, and not finite in the end"
        return failed(reason, worker=ruined[0].worker, seconds=ruined[0].t)
    if not later:
        return inconclusive(f"the return reached {wanted:g} only at the end; give the run more steps")
    size = max(abs(wanted), wanted - scores[0].value)
    opening = f"the return was {first.value:.1f} after {first.steps:,} steps"
    for score in later:
        if score.value < wanted - size * (_AT_THE_END if score is later[-1] else _ON_THE_WAY):
            return failed(f"{opening}, and fell to {score.value:.1f} after {score.steps:,}", seconds=score.t)
    lowest = min(score.value for score in later)
    return passed(f"{opening}, and at least {lowest:.1f} in {counted(len(later), 'later look')}")


def _evaluations(history: History) -> list[_Score]:
    full = (each for each in history.of(ev.Evaluated) if each.purpose in ("score", "later"))
    return [_Score(e.t, e.env_steps, -math.inf if e.eval_return is None else e.eval_return) for e in full]


def _windows(history: History) -> list[_Score]:
    """Runs of `eval_episodes` episodes that do not overlap, counted back from the last."""
    episodes, size = history.returns.episodes, history.scenario.expect.eval_episodes
    ends = reversed(range(len(episodes), size - 1, -size))
    return [
        _Score(episodes[end - 1].t, episodes[end - 1].steps, worst_agent(episodes[end - size : end])) for end in ends
    ]
