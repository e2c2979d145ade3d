from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.learning.targets import Critics, twin_critics


@needs(twin_critics)
def critics_differ(critics: Critics) -> Finding:
    """Twin critics are two networks, that began with different weights."""
    if not critics.alike:
        return passed(f"its {critics.count} critics differ")
    cause = (
        "one network is called for both" if critics.is_one_layer else "give each its own first weights, and not a copy"
    )
    return accused(
        "the twin critics are one and the same",
        compared="their errors, which are equal for every sample",
        so=f"their minimum holds no overestimate back; {cause}",
        update=critics.line,
    )
