from harness.checks.evidence import first_with_evidence, needs
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, passed
from harness.measures.faults.resets import ScriptResets, evaluation_resets, script_resets, stepped_after
from harness.measures.targets import run_with, whole_run
from harness.system.words import counted


@needs(run_with(ev.Evaluated), evaluation_resets)
def _of_the_evaluation(history: History, resets: list[ev.Event]) -> Finding:
    """Evaluating N episodes takes exactly N resets: none to check the env, after the last episode or at shutdown."""
    episodes = sum(evaluation.episodes for evaluation in history.of(ev.Evaluated))
    summary = f"{counted(len(resets), 'reset')} for {counted(episodes, 'episode')}"
    return passed(summary) if len(resets) == episodes else failed(summary, seconds=max(reset.t for reset in resets))


@needs(whole_run, script_resets)
def _of_the_script(history: History, seen: ScriptResets) -> Finding:
    """The script's N episodes take N resets. Where it trains too, those are the episodes of its evaluation env."""
    resets, episodes = seen
    summary = f"{counted(len(resets), 'reset')} for {counted(episodes, 'episode')}"
    if len(resets) == episodes:
        return passed(summary)
    idle = [
        f"reset {number} (worker {reset.worker}) at {reset.line}: no step followed"
        for number, reset in enumerate(resets, 1)
        if not stepped_after(history, reset)
    ]
    opening = f"{summary}; no step followed {len(idle)} of them" if idle else summary
    return failed(opening, *idle[:20], seconds=resets[-1].t)


reset_budget = first_with_evidence(_of_the_evaluation, _of_the_script)
