from harness.checks.evidence import needs
from harness.checks.preempt.failures import failure
from harness.history.verdict import Finding, passed
from harness.measures.preempt.twins import some_of
from harness.measures.preempt.variables import VariablesSeen, variables_seen
from harness.system.words import counted


@needs(variables_seen)
def variables_kept(seen: VariablesSeen) -> Finding:
    """No variable that steers training is set back by a resume, or changed again by each load."""
    if seen.loss:
        return failure(seen.loss)
    reason, twins = f"of {counted(seen.followed, 'variable')}, none that steers training was set back", seen.twins
    if twins.harmless:
        reason += f"; these start over, to no effect in {counted(twins.updates, 'update')}: {some_of(twins.harmless)}"
    if twins.undecided:
        reason += f"; these start over, and could not be put back: {some_of(twins.undecided)}"
    return passed(reason)
