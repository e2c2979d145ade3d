from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.language.reference import Reference, reference
from harness.system.words import counted


@needs(reference)
def reference_fixed(seen: Reference) -> Finding:
    """The model that a KL term holds the policy to keeps its weights."""
    steps = counted(seen.steps, "update")
    if not seen.has_moved:
        return passed(f"the model that is run at {seen.line} kept its weights, over {steps}")
    return accused(
        f"the reference model moves with the policy: its weights were others after {steps}",
        run_at=seen.line,
        so="the KL term holds nothing back; use a deep copy, or switch the adapter off",
    )
