"""Interrupt the script at the points that a plan names.

An entry for life 1 starts from an empty folder. One for a later life goes on from the entry before it.
"""

from collections.abc import Sequence

from faulty_envs.spec import PlannedFault
from harness.history.preempt_events import Pause, SaveStage
from harness.history.preempt_lives import ScriptLife
from harness.runner.preempt.lives import Cut, Lives, RunningLife, Steering
from harness.trials.preempt import steering

_UPDATES_TO_WATCH, _SECONDS_TO_WATCH = 8, 5.0


def follow_plan(lives: Lives, plan: Sequence[PlannedFault]) -> None:
    cut: Cut | None = None
    first: ScriptLife | None = None
    for index, fault in enumerate(plan):
        if fault.life > 1 and cut is None:
            continue
        aim = _Aim(fault, index)
        life = lives.live(cut if fault.life > 1 else None, aim.steer, f"{fault.kind} at {fault.at} {fault.n}")
        cut, first = life.cut, life.seen if fault.life == 1 else first
        if cut is None or first is None:
            continue
        if aim.control:
            _watch(lives, aim.control, first)
        if not (plan[index + 1 :] and plan[index + 1].life > 1):
            _watch(lives, cut, first)


class _Aim:
    def __init__(self, fault: PlannedFault, entry: int) -> None:
        self._fault, self._entry = fault, entry
        self.control: Cut | None = None

    def steer(self, life: RunningLife) -> Steering:
        def copy_control(stage: SaveStage) -> None:
            self.control = life.copy(stage, control=True)

        pause: Pause | None
        if self._fault.at == "update":
            pause = yield from steering.until_update(life, self._fault.n)
        else:
            pause = yield from steering.until_stage(life, self._fault, at_its_start=copy_control)
        if pause:
            yield from steering.hit(life, self._fault, pause, self._entry)


def _watch(lives: Lives, cut: Cut, first: ScriptLife) -> None:
    """As long as the first life ran, to see its rate move and its logs grow. If no save was seen, longer."""

    def steer(life: RunningLife) -> Steering:
        if pause := (yield from steering.come_up(life, first)):
            if first.saves.of_weights:
                until = pause.n + max(first.saves.of_weights[0].update, _UPDATES_TO_WATCH)
                yield from steering.until_update(life, until, _SECONDS_TO_WATCH)
            else:
                yield from steering.until_a_save(life)
            yield from steering.until_a_reference_moves(life, first)

    lives.live(cut, steer, f"start again after {cut.event}")
