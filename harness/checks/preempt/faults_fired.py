from collections import Counter

from harness.checks.evidence import needs
from harness.history.events import Fault
from harness.history.model import History
from harness.history.verdict import Finding, inconclusive, passed
from harness.measures.preempt.lives import ScriptLife, lives_of
from harness.measures.preempt.restarts import interruptions
from harness.measures.targets import any_run
from harness.system.words import counted


@needs(any_run, interruptions, lives_of)
def faults_fired(history: History, fired: list[Fault], lives: list[ScriptLife]) -> Finding:
    """The script was interrupted, at every point that the plan names."""
    entries = {fault.entry for fault in fired}
    for index, entry in enumerate(history.scenario.faults.plan):
        if index not in entries:
            saves = max((life.saves.of_weights for life in lives), key=len)
            seen = f"{counted(max(life.saves.updates for life in lives), 'update')} and {counted(len(saves), 'save')}"
            stages = saves[-1].stages[:20] if saves and entry.at == "save" else []
            reason = f"the fault never fired: plan[{index}] ({entry.kind} at {entry.at} {entry.n}); a life had {seen}"
            return inconclusive(reason, *(f"a save: {stage.operation} {stage.path}" for stage in stages))
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(fault.kind for fault in fired).items())
    return passed(f"{counted(len(fired), 'fault')} fired: {kinds}")
