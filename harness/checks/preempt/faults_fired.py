from collections import Counter

from harness.checks.common import counted
from harness.checks.preempt.endings import nothing_to_judge
from harness.history.events import Fault
from harness.history.model import History
from harness.history.preempt_lives import lives_of
from harness.history.verdict import Finding, inconclusive, passed


def faults_fired(history: History) -> Finding:
    """The script was interrupted, at every point that the plan names."""
    fired, lives = history.of(Fault), lives_of(history)
    entries = {fault.entry for fault in fired}
    for index, entry in enumerate(history.scenario.faults.plan):
        if index not in entries and lives and lives[0].updates:
            saves = max((life.saves.of_weights for life in lives), key=len)
            seen = f"{counted(max(life.saves.updates for life in lives), 'update')} and {counted(len(saves), 'save')}"
            stages = [f"a save: {stage.operation} {stage.path}" for stage in saves[-1].stages[:20]] if saves else []
            return inconclusive(
                f"the fault never fired: plan[{index}] ({entry.kind} at {entry.at} {entry.n}); a life had {seen}",
                *(stages if entry.at == "save" else []),
            )
    if not fired:
        return nothing_to_judge(history)
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(fault.kind for fault in fired).items())
    return passed(f"{counted(len(fired), 'fault')} fired: {kinds}")
