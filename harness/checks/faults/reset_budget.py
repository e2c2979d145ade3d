from collections import Counter

from harness.checks.common import counted
from harness.checks.evidence import first_with_evidence, needs
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed
from harness.measures.targets import history_with


@needs(history_with(ev.Evaluated))
def _of_the_evaluation(history: History) -> Finding:
    """Evaluating N episodes takes exactly N resets: none to check the env, after the last episode or at shutdown."""
    scenario, evaluations = history.scenario, history.of(ev.Evaluated)
    asked = scenario.expect.reset_budget is not None
    trained = bool(history.of(ev.Healing))
    if not asked and not ("exact_resets" in history.target.witnesses and trained and evaluations):
        return not_applicable("the scenario sets no reset_budget")
    if asked and not any(evaluation.purpose == "reset_budget" for evaluation in evaluations):
        return inconclusive("the evaluation did not take place")
    resets: list[ev.Event] = [*history.of(ev.EvalReset)]
    if not scenario.budget.env_steps:  # with no training, a training env has no reason to reset either
        resets += [reset for reset in history.of(ev.Reset) if reset.agent == 0]
    episodes = sum(evaluation.episodes for evaluation in evaluations)
    if not resets:
        return inconclusive("no reset was seen: the target does not evaluate on the harness's envs")
    summary = f"{counted(len(resets), 'reset')} for {counted(episodes, 'episode')}"
    return passed(summary) if len(resets) == episodes else failed(summary, seconds=max(reset.t for reset in resets))


@needs(history_with(ev.Exited))
def _of_the_script(history: History) -> Finding:
    """The script's N episodes take N resets. Where it trains too, those are the episodes of its evaluation env."""
    wanted = history.scenario.expect.reset_budget
    if wanted is None:
        return not_applicable("the scenario sets no reset_budget")
    played = Counter(episode.worker for episode in history.of(ev.Episode))
    evaluating = {worker for worker, episodes in played.items() if episodes == wanted and len(played) > 1}
    resets = [r for r in history.of(ev.Reset) if r.agent == 0 and (r.worker in evaluating or not evaluating)]
    if not played or len(resets) < wanted:
        seen = f"{counted(len(resets), 'reset')} and {counted(played.total(), 'episode')}"
        return inconclusive(f"evidence is missing: {seen} were seen, not {wanted} episodes")
    episodes = wanted * max(len(evaluating), 1)
    summary = f"{counted(len(resets), 'reset')} for {counted(episodes, 'episode')}"
    if len(resets) == episodes:
        return passed(summary)
    idle = [
        f"reset {number} (worker {reset.worker}) at {reset.line}: no step followed"
        for number, reset in enumerate(resets, 1)
        if not _stepped_after(history, reset)
    ]
    opening = f"{summary}; no step followed {len(idle)} of them" if idle else summary
    return failed(opening, *idle[:20], seconds=resets[-1].t)


def _stepped_after(history: History, reset: ev.Reset) -> bool:
    life = history.lives[reset.worker, reset.life]
    later = (event for event in life.events if event.t > reset.t and isinstance(event, ev.Reset) and not event.agent)
    if following := next(later, None):
        return following.position > reset.position
    reports: list[ev.Episode | ev.Counted] = [*history.of(ev.Episode), *history.of(ev.Counted)]
    return any(report.worker == reset.worker and report.t > reset.t for report in reports)


reset_budget = first_with_evidence(_of_the_evaluation, _of_the_script)
