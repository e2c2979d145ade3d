from harness.checks.common import counted
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed


def reset_budget(history: History) -> Finding:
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
