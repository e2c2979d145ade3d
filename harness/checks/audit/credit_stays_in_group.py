from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.language.groups import Reach, reach
from harness.system.words import counted


@needs(reach)
def credit_stays_in_group(seen: Reach) -> Finding:
    """A reward reaches no other prompt's completions, unless as a statistic of the whole batch."""
    if seen.leak:
        credit, reached = seen.leak
        return accused(
            f"a reward changed the update for {counted(len(reached), 'completion')} of other prompts",
            changed=f"the reward of {credit.own.completion}, upwards",
            reached=f"{reached[0]}, and not the rest of its group",
            so="completions are compared with those of other prompts; look at how you reshape and repeat by group",
            update=credit.line,
        )
    if seen.is_shared:
        note = "a reward moves other prompts' completions too, as a baseline or a spread of the whole batch does"
        return passed("a reward reaches other prompts only through a statistic of the batch", note=note)
    return passed(f"a reward reaches none of {counted(seen.others, 'completion')} of other prompts")
