from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.language.ties import Ties, ties


@needs(ties)
def finite_on_ties(seen: Ties) -> Finding:
    """When all the completions of a group get the same reward, the gradient stays finite."""
    if not (seen.not_finite or seen.error):
        return passed("the gradient stays finite when a whole group ties")
    return accused(
        "when a whole group ties, the gradient is not finite"
        if seen.not_finite
        else f"when a whole group ties, the script fails with {seen.error}",
        changed=f"the rewards of the first {seen.completions:,} completions, all to 1",
        so="advantages are divided by a spread of 0; add a small number to it, or leave such groups out",
        update=seen.line,
    )
