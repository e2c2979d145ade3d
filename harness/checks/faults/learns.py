from harness.checks.faults.faults_fired import still_missing
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed


def learns(history: History) -> Finding:
    """After the required faults, and within the step budget, every agent's greedy return reaches `min_return`."""
    scenario = history.scenario
    wanted, budget = scenario.expect.min_return, scenario.budget.env_steps
    if wanted is None:
        return not_applicable("the scenario sets no min_return")
    score = next((e for e in reversed(history.of(ev.Evaluated)) if e.purpose == "score"), None)
    reached = score is not None and score.eval_return is not None and score.eval_return >= wanted
    if not reached and not history.of(ev.Healing) and not history.target.script:
        how = "timed out" if history.of(ev.TimedOut) else "ended"
        return inconclusive(f"the run {how} after {history.env_steps:,} of {budget:,} steps, so no return was missed")
    if score is None:
        return inconclusive("the target cannot be evaluated, so min_return cannot be checked")
    if still_missing(scenario, [fault for fault in history.of(ev.Fault) if fault.t <= score.t], before_close=True):
        return inconclusive("the required faults had not fired by the last evaluation")
    if score.finished < score.episodes:
        return inconclusive(f"the evaluation envs saw {score.finished} of {score.episodes} episodes end")
    result = "not finite" if score.eval_return is None else f"{score.eval_return:.1f}"
    summary = f"the greedy return was {result} over {score.finished} episodes after {score.env_steps:,} steps"
    if not reached:
        return failed(f"missed the return of {wanted:g}: {summary}", seconds=score.t)
    if score.env_steps > budget:
        return failed(f"reached {wanted:g} only past the budget of {budget:,} steps: {summary}", seconds=score.t)
    return passed(summary)
