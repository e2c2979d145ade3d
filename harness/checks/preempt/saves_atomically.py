from collections import Counter

from harness.checks.evidence import needs
from harness.checks.preempt.failures import failure
from harness.history.verdict import Finding, passed
from harness.measures.preempt.damage import SaveFaults, save_faults

_ADVICE = "write the whole checkpoint under a name that no start picks, and then rename it into place"


@needs(save_faults)
def saves_atomically(faults: SaveFaults) -> Finding:
    """After a fault within a save, the next start has the old checkpoint or the new one, and no mixture."""
    if loss := faults.damage:
        assert loss.restart.hit_save
        stage = loss.restart.cut.stage or loss.restart.hit_save.stages[-1]
        return failure(loss._replace(details=[*loss.details, f"save:   {stage.line}"], advice=_ADVICE))
    notes = [
        f"note: {restart.cut} ended nothing, and training went on"
        for restart in faults.survived
        if restart.cut.kind == "disk_full" and restart.parent.saves.updates > restart.cut.update
    ]
    if (stages := faults.stages) and stages.picked < stages.found:
        notes.append(f"note: the save goes through {stages.found} states, of which {stages.picked} were tried")
    counts = Counter(restart.cut.kind for restart in faults.survived)
    kinds = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    return passed(f"the next start had the old checkpoint or the new one after each fault in a save: {kinds}", *notes)
