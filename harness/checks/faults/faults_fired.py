from collections import Counter

from harness.checks.evidence import needs
from harness.history.events import Fault
from harness.history.verdict import Finding, inconclusive, passed
from harness.measures.faults.fired import fired_faults, missing_faults
from harness.system.words import counted


@needs(fired_faults, missing_faults)
def faults_fired(fired: list[Fault], missing: list[str]) -> Finding:
    """The faults that the scenario asks for really happened."""
    if missing:
        opening = "too few faults fired" if fired else "the fault never fired"
        return inconclusive(f"{opening}: {missing[0]}", *missing[1:20])
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(fault.kind for fault in fired).items())
    return passed(f"{counted(len(fired), 'fault')} fired: {kinds}")
