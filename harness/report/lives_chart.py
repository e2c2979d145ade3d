"""The lives of a `preempt` trial on one axis of updates, each beginning where its weights come from."""

from typing import NamedTuple

from harness.history.model import History
from harness.history.preempt_events import Interrupted
from harness.measures.preempt.lives import ScriptLife, lives_of
from harness.measures.preempt.restarts import Restart, longest_job, restarts_of

LEFT, RIGHT, TOP, LANE = 56, 944, 34, 44
_PIN_WIDTH = 4


class Pin(NamedTuple):
    """A titled place on the axis."""

    x: float
    title: str


class LifeLane(NamedTuple):
    number: int
    y: int
    start: float
    end: float
    lost_until: float  # the work from `start` to here had been done before
    caption: str
    saves: list[Pin]
    faults: list[Pin]


class LivesChart:
    def __init__(self, history: History) -> None:
        restarts = restarts_of(history)
        self._by_life = {restart.life: restart for restart in restarts}
        self._tried = {restart.cut.number for restart in restarts}
        self._updates = max(longest_job(history), 1)
        self.lanes = [self._lane(life, TOP + LANE * index) for index, life in enumerate(lives_of(history))]
        self.bottom = TOP + LANE * len(self.lanes)
        self.ticks = [Pin(self._x(n), f"{n:,}") for n in sorted({self._updates * part // 6 for part in range(7)})]

    def _x(self, update: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * update / self._updates, 1)

    def _lane(self, life: ScriptLife, y: int) -> LifeLane:
        restart = self._by_life.get(life)
        base = restart.inherited if restart else 0
        saves = {
            self._x(base + save.update) // _PIN_WIDTH: Pin(
                self._x(base + save.update), f"saved {save.main_file} at update {base + save.update:,}"
            )
            for save in life.saves.of_weights
        }
        faults = [
            Pin(self._x(base + cut.update), str(cut)) for cut in life.of(Interrupted) if cut.number in self._tried
        ]
        start, end = self._x(base), self._x(base + life.saves.updates)
        lost_until = self._x(restart.reached) if restart else start
        return LifeLane(life.number, y, start, end, lost_until, _caption(life, restart), list(saves.values()), faults)


def _caption(life: ScriptLife, restart: Restart | None) -> str:
    if restart is None:
        return "from an empty folder"
    if restart.resumed:
        outcome = f"went on from update {restart.resumed.update:,}" + (", in part" if restart.resumed.strays else "")
    else:
        outcome = "started from scratch" if restart.origin else life.crash or "made no update"
    return f"after life {restart.parent.number}'s {restart.cut}: {outcome}"
