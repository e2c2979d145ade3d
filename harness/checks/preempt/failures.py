"""Report a loss: what was done, what happened, what to do, and the plan that brings it about again."""

from collections.abc import Sequence

from faulty_envs.spec import PlannedFault
from harness.history.preempt_events import Interrupted
from harness.history.verdict import Finding, failed, inconclusive
from harness.measures.preempt.losses import Loss
from harness.measures.preempt.plans import plan_of


def failure(loss: Loss) -> Finding:
    restart = loss.restart
    evidence = (
        *filter(None, loss.details),
        *([f"so:     {loss.advice}"] if loss.advice and loss.is_certain else []),
        f"fault:  {restart.cut}, in life {restart.parent.number}",
        plan_line(restart.cuts),
    )
    if not loss.is_certain:
        return inconclusive(f"{restart}, {loss.what}", *evidence)
    if any(past.life.has_several_learners for past in restart.pasts):
        doubt = "several processes train weights of their own"
        return inconclusive(f"{doubt}; for the first, {restart}, {loss.what}", *evidence)
    return failed(f"{restart}, {loss.what}", *evidence, seconds=restart.life.began.t)


def plan_line(cuts: Sequence[Interrupted]) -> str:
    return f"plan:   [{', '.join(map(_spelt, plan_of(cuts)))}]"


def _spelt(entry: PlannedFault) -> str:
    file = entry.file and "'{}'".format(entry.file.replace("'", "''"))
    keys = {"kind": entry.kind, "at": entry.at, "n": entry.n, "stage": entry.stage, "file": file, "nth": entry.nth}
    keys |= {"rank": entry.rank, "life": entry.life if entry.life > 1 else None}
    return "{" + ", ".join(f"{key}: {value}" for key, value in keys.items() if value is not None) + "}"
