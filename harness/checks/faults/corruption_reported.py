from harness.checks.common import acted_on
from harness.checks.evidence import needs
from harness.history.events import Delivered, Fault
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.endings import failure
from harness.measures.faults import corruption
from harness.measures.faults.reports import Said
from harness.measures.targets import gives, whole_run
from harness.system.words import counted


@needs(whole_run, corruption.corrupt_values, corruption.said_of_each_kind)
def corruption_reported(history: History, faults: list[Fault], kinds: list[tuple[Fault, Said]]) -> Finding:
    """Corrupt data is reported. It is not among the steps that reach the learner, nor sent back as an action."""
    if fault := corruption.delivered_corruption(history):
        return failed(f"corrupt data reached the learner: {fault}", worker=fault.worker, seconds=fault.t)
    if acted := corruption.action_after_corruption(history):
        return acted_on(*acted)
    for fault, said in kinds:
        if not said.reports and not said.undecided:
            how = "was not named by the error" if failure(history) else "passed in silence"
            return failed(f"corrupt data {how}: {fault}", *said.dismissed[:5], worker=fault.worker, seconds=fault.t)
    for _, said in kinds:
        if not said.reports:
            return inconclusive(said.undecided[0])
    reports = [f"{fault.kind}: {said.reports[0][:200]}" for fault, said in kinds]
    unseen = "" if gives(history, Delivered) else "; the target does not show which steps it learnt from"
    return passed(f"{counted(len(faults), 'corrupt value')}, none in silence{unseen}", *reports)
