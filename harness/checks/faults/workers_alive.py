from harness.checks.common import ended_by
from harness.checks.evidence import needs
from harness.history.events import Healing
from harness.history.model import History
from harness.history.verdict import Finding, failed, passed
from harness.measures.faults.restorations import healed_workers
from harness.measures.targets import training_with


@needs(training_with(Healing), healed_workers)
def workers_alive(history: History, alive: set[int]) -> Finding:
    """Once faults stop, every worker samples again before the deadline."""
    for worker in range(1, history.scenario.workers + 1):
        if worker not in alive:
            last = next((life for life in reversed(history.lives.values()) if life.worker == worker), None)
            reason = f"worker {worker} did not sample in the heal phase"
            return failed(reason, *ended_by(last), worker=worker, seconds=history.seconds)
    return passed(f"every worker sampled in the heal phase ({len(alive)} of {history.scenario.workers})")
