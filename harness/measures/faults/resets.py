"""How many resets an evaluation took, for how many episodes."""

from collections import Counter
from typing import NamedTuple

from harness.history import events as ev
from harness.history.model import History
from harness.measures import NoSubject, Unmeasurable


class ScriptResets(NamedTuple):
    resets: list[ev.Reset]
    episodes: int


def evaluation_resets(history: History) -> list[ev.Event]:
    scenario, evaluations = history.scenario, history.of(ev.Evaluated)
    asked = scenario.expect.reset_budget is not None
    promised = "exact_resets" in history.target.witnesses and history.of(ev.Healing) and evaluations
    if not asked and not promised:
        raise NoSubject("the scenario sets no reset_budget")
    if asked and not any(evaluation.purpose == "reset_budget" for evaluation in evaluations):
        raise Unmeasurable("the evaluation did not take place")
    resets: list[ev.Event] = [*history.of(ev.EvalReset)]
    if not scenario.budget.env_steps:  # with no training, a training env has no reason to reset either
        resets += [reset for reset in history.of(ev.Reset) if reset.agent == 0]
    if not resets:
        raise Unmeasurable("no reset was seen: the target does not evaluate on the harness's envs")
    return resets


def script_resets(history: History) -> ScriptResets:
    """Where it has several envs, those that played just the budget's episodes are its evaluation envs."""
    wanted = history.scenario.expect.reset_budget
    if wanted is None:
        raise NoSubject("the scenario sets no reset_budget")
    played = Counter(episode.worker for episode in history.of(ev.Episode))
    evaluating = {worker for worker, episodes in played.items() if episodes == wanted and len(played) > 1}
    resets = [r for r in history.of(ev.Reset) if r.agent == 0 and (r.worker in evaluating or not evaluating)]
    if not played or len(resets) < wanted:
        seen = f"resets: {len(resets):,}, episodes: {played.total():,}"
        raise Unmeasurable(f"evidence is missing: fewer than {wanted} episodes were seen ({seen})")
    return ScriptResets(resets, wanted * max(len(evaluating), 1))


def stepped_after(history: History, reset: ev.Reset) -> bool:
    life = history.lives[reset.worker, reset.life]
    later = (event for event in life.events if event.t > reset.t and isinstance(event, ev.Reset) and not event.agent)
    if following := next(later, None):
        return following.position > reset.position
    return history.returns.steps_of(reset.worker, after=reset.t) > 0
