from harness.checks.evidence import first_with_evidence, needs
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.endings import finished
from harness.measures.faults.fired import all_fired_by
from harness.measures.faults.learning import wanted_return
from harness.measures.targets import run_with, whole_run


@needs(run_with(ev.Evaluated), wanted_return)
def _in_evaluation(history: History, wanted: float) -> Finding:
    """After the required faults, and within the step budget, every agent's greedy return reaches `min_return`."""
    budget = history.scenario.budget.env_steps
    score = next((e for e in reversed(history.of(ev.Evaluated)) if e.purpose == "score"), None)
    reached = score is not None and score.eval_return is not None and score.eval_return >= wanted
    if not reached and not history.of(ev.Healing):
        how = "timed out" if history.of(ev.TimedOut) else "ended"
        return inconclusive(f"the run {how} after {history.env_steps:,} of {budget:,} steps, so no return was missed")
    if score is None:
        return inconclusive("the target cannot be evaluated, so min_return cannot be checked")
    if not all_fired_by(history, score.t):
        return inconclusive("the required faults had not fired by the last evaluation")
    if score.finished < score.episodes:
        return inconclusive(f"the evaluation envs saw {score.finished} of {score.episodes} episodes end")
    result = "not finite" if score.eval_return is None else f"{score.eval_return:.1f}"
    steps = max(score.env_steps, history.returns.steps_until(score.t))
    summary = f"the greedy return was {result} over {score.finished} episodes after {steps:,} steps"
    if steps > score.env_steps:
        summary += f", by the envs' count; the target reported {score.env_steps:,}"
    if not reached:
        return failed(f"missed the return of {wanted:g}: {summary}", seconds=score.t)
    if steps > budget:
        return failed(f"reached {wanted:g} only past the budget of {budget:,} steps: {summary}", seconds=score.t)
    return passed(summary)


@needs(whole_run, wanted_return)
def _in_its_last_episodes(history: History, wanted: float) -> Finding:
    """After the required faults, the mean raw return of the script's last episodes reaches `min_return`."""
    score, asked, played = history.eval_return, history.scenario.expect.eval_episodes, len(history.returns.episodes)
    if (ruined := history.returns.not_finite_at_the_end) and finished(history):
        reason = f"missed the return of {wanted:g}: the return of {len(ruined)} of the last episodes was not finite"
        return failed(reason, worker=ruined[0].worker, seconds=ruined[0].t)
    if score is None or ruined:
        return inconclusive("evidence is missing: the script's last episodes were not seen to end with a finite return")
    last_end = history.returns.episodes[-1].t
    if not all_fired_by(history, last_end):
        return inconclusive("the required faults had not fired by the last episode")
    if not finished(history) and score < wanted:
        how = "timed out" if history.of(ev.TimedOut) else "ended"
        return inconclusive(f"the run {how} after {history.env_steps:,} steps, so no return was missed")
    summary = (
        f"the return was {score:.1f} over the last {min(asked, played)} episodes, after {history.env_steps:,} steps"
    )
    if score < wanted:
        return failed(f"missed the return of {wanted:g}: {summary}", seconds=last_end)
    if played < asked:
        return inconclusive(f"only {played} of {asked} episodes ended; lower expect.eval_episodes: {summary}")
    return passed(summary)


learns = first_with_evidence(_in_evaluation, _in_its_last_episodes)
