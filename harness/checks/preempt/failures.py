"""Report a loss: what was done, what happened, what to do, and the plan that brings it about again."""

from harness.history.preempt_events import Interrupted
from harness.history.verdict import Finding, failed, inconclusive
from harness.measures.preempt.losses import Loss


def failure(loss: Loss) -> Finding:
    restart = loss.restart
    plan = ", ".join(_as_entry(cut, life) for life, cut in enumerate(restart.cuts, 1))
    evidence = (
        *filter(None, loss.details),
        *([f"so:     {loss.advice}"] if loss.advice and loss.is_certain else []),
        f"fault:  {restart.cut}, in life {restart.parent.number}",
        f"plan:   [{plan}]",
    )
    if not loss.is_certain:
        return inconclusive(f"{restart}, {loss.what}", *evidence)
    if any(past.life.has_several_learners for past in restart.pasts):
        doubt = "several processes train weights of their own"
        return inconclusive(f"{doubt}; for the first, {restart}, {loss.what}", *evidence)
    return failed(f"{restart}, {loss.what}", *evidence, seconds=restart.life.began.t)


def _as_entry(cut: Interrupted, life: int) -> str:
    place = f"at: update, n: {cut.update}"
    if cut.stage and not cut.control:
        place = f"at: save, n: {cut.save}, stage: {cut.stage.operation}"
        if pattern := cut.stage.pattern:
            place += ", file: '{}'".format(pattern.replace("'", "''"))
        if cut.nth > 1:
            place += f", nth: {cut.nth}"
    return f"{{kind: {cut.kind}, {place}" + (f", life: {life}}}" if life > 1 else "}")
