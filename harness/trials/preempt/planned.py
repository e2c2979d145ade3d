"""Interrupt the script at the points that a plan names.

An entry for life 1 starts from an empty folder. One for a later life goes on from the entry before it.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from faulty_envs.spec import PlannedFault
from harness.history.preempt_events import Pause
from harness.measures.preempt.lives import ScriptLife
from harness.runner.preempt.lives import Lives
from harness.runner.preempt.running import Cut, RunningLife, Steering
from harness.trials.preempt import steering
from harness.trials.preempt.twins import run_twins

_SECONDS_TO_WATCH = 5.0


def follow_plan(lives: Lives, run: Path, plan: Sequence[PlannedFault]) -> None:
    cut: Cut | None = None
    first: ScriptLife | None = None
    cuts: list[Cut] = []
    for index, fault in enumerate(plan):
        if fault.life > 1 and cut is None:
            continue
        aim = partial(_aim, fault=fault, entry=index)
        life = steering.live_and_warn(
            lives, cut if fault.life > 1 else None, aim, f"{fault.kind} at {fault.at} {fault.n}"
        )
        cut, first = life.cut, life.seen if fault.life == 1 else first
        if cut is None or first is None:
            continue
        cuts += filter(None, (life.control, cut))
        if life.control:
            lives.start_again(life.control, partial(_watch, first=first))
        if not (plan[index + 1 :] and plan[index + 1].life > 1):
            lives.start_again(cut, partial(_watch, first=first))
    run_twins(lives, run, cuts)


def _aim(life: RunningLife, fault: PlannedFault, entry: int) -> Steering:
    pause: Pause | None
    if fault.at == "update":
        pause = yield from steering.until_update(life, fault.n)
    else:
        pause = yield from steering.until_stage(life, fault)
    if pause:
        yield from steering.hit(life, fault, pause, entry)


def _watch(life: RunningLife, first: ScriptLife) -> Steering:
    """As long as the first life ran, to see its rate move and its logs grow. If no save was seen, longer."""
    if pause := (yield from steering.come_up(life, first)):
        if first.saves.of_weights:
            until = pause.n + max(first.saves.of_weights[0].update, steering.FEWEST_UPDATES)
            yield from steering.until_update(life, until, _SECONDS_TO_WATCH)
        else:
            yield from steering.until_a_save(life)
        yield from steering.until_a_reference_moves(life, first)
