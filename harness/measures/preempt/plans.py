"""The plan that brings a chain of interruptions about again."""

from collections.abc import Sequence

from faulty_envs.spec import PlannedFault
from harness.history.preempt_events import Interrupted


def plan_of(cuts: Sequence[Interrupted]) -> list[PlannedFault]:
    """`cuts` are one for each life, from a fresh start on."""
    return [_entry(cut, life) for life, cut in enumerate(cuts, 1)]


def _entry(cut: Interrupted, life: int) -> PlannedFault:
    if cut.stage is None or cut.control:
        return PlannedFault(kind=cut.kind, at="update", n=max(cut.update, 1), life=life, rank=cut.victim)
    return PlannedFault(
        kind=cut.kind,
        at="save",
        n=max(cut.save, 1),
        stage=cut.stage.operation,
        file=cut.stage.pattern or None,
        nth=cut.nth if cut.nth > 1 else None,
        life=life,
        rank=cut.victim,
    )
