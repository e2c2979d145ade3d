from harness.checks.common import ended_by, out_of_scope
from harness.checks.evidence import needs
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, not_applicable, passed
from harness.measures.targets import history_with


@needs(history_with(ev.Healing))
def workers_alive(history: History) -> Finding:
    """Once faults stop, every worker samples again before the deadline."""
    if skipped := out_of_scope(history):
        return skipped
    if not history.of(ev.Healing):
        return not_applicable("the run ended before its heal phase")
    healed = [history.lives.get((step.worker, step.life)) for step in history.of(ev.Stepped) if step.healed]
    reported = {"steps", "weights"} & set(history.target.witnesses)
    alive = {life.worker for life in healed if life and (not reported or life in history.deliveries)}
    for worker in range(1, history.scenario.workers + 1):
        if worker not in alive:
            last = next((life for life in reversed(history.lives.values()) if life.worker == worker), None)
            reason = f"worker {worker} did not sample in the heal phase"
            return failed(reason, *ended_by(last), worker=worker, seconds=history.seconds)
    return passed(f"every worker sampled in the heal phase ({len(alive)} of {history.scenario.workers})")
