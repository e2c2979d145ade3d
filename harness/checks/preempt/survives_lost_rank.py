from harness.checks.evidence import needs
from harness.checks.preempt.failures import plan_line
from harness.history.verdict import Finding, failed, passed
from harness.measures.preempt.ranks import LostRank, lost_ranks

_ADVICE = (
    "so:     it holds its machines and does no work; have the launcher end the other ranks, and let errors end them"
)


@needs(lost_ranks)
def survives_lost_rank(lost: list[LostRank]) -> Finding:
    """When one rank is lost, the job ends or goes on. It does not hang."""
    for each in lost:
        if each.outcome == "hung":
            return failed(
                f"after {each.cut}, the job hung: it neither ended nor trained for {each.seconds:.0f} s",
                _ADVICE,
                f"fault:  {each.cut}, in life {each.life.number}",
                plan_line(each.life.cuts_with(each.cut)),
                seconds=each.cut.t,
            )
    return passed("; ".join(f"after {each.cut}, the job {each.outcome} in {each.seconds:.1f} s" for each in lost))
