from harness.checks.evidence import needs
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures import tolerances
from harness.measures.faults.learning import Look, looks_at_the_return, wanted_return
from harness.measures.targets import whole_run
from harness.system.words import counted


@needs(whole_run, looks_at_the_return, wanted_return)
def stays_learnt(history: History, looks: list[Look], wanted: float) -> Finding:
    """Once the return has reached `min_return`, it does not collapse."""
    reached = next((index for index, look in enumerate(looks) if look.value >= wanted), None)
    if reached is None:
        return inconclusive(f"the return never reached {wanted:g}")
    first, later = looks[reached], looks[reached + 1 :]
    if history.target.script and (ruined := history.returns.not_finite_at_the_end):
        reason = f"the return was {first.value:.1f} after {first.steps:,} steps, and not finite in the end"
        return failed(reason, worker=ruined[0].worker, seconds=ruined[0].t)
    if not later:
        return inconclusive(f"the return reached {wanted:g} only at the end; give the run more steps")
    size = max(abs(wanted), wanted - looks[0].value)
    opening = f"the return was {first.value:.1f} after {first.steps:,} steps"
    for look in later:
        share = tolerances.RETURN_LOST_AT_THE_END if look is later[-1] else tolerances.RETURN_LOST_ON_THE_WAY
        if look.value < wanted - size * share:
            return failed(f"{opening}, and fell to {look.value:.1f} after {look.steps:,}", seconds=look.t)
    lowest = min(look.value for look in later)
    return passed(f"{opening}, and at least {lowest:.1f} in {counted(len(later), 'later look')}")
