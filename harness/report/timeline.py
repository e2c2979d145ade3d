"""Lay a run out on one time axis. Marks that would overlap are merged, so the picture's size is bounded."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.history import events as ev
from harness.history.model import History, Life
from harness.history.verdict import Finding, Verdict

LEFT, RIGHT, TOP, LANE, CURVE = 76, 944, 46, 40, 120
_MARK_WIDTH = 10

Span = tuple[float, float]


class Bar(NamedTuple):
    x: float
    width: float
    title: str


class EventSymbol(NamedTuple):
    shape: str
    x: float
    title: str
    events: int


@dataclass
class WorkerLane:
    name: str
    y: int
    lives: list[Bar] = field(default_factory=list)
    stalls: list[Bar] = field(default_factory=list)
    marks: list[EventSymbol] = field(default_factory=list)
    summary: str = ""


class Timeline:
    def __init__(self, history: History, finding: Finding | None) -> None:
        self._history, self._seconds = history, max(history.seconds, 0.001)
        self.lanes = self._lanes()
        self.curve_top = TOP + LANE * len(self.lanes) + 24
        self._draw_curve()
        self.bottom = self.curve_top + (CURVE if self.train or self.scores else -20)
        self.ticks = [(self.x(t), f"{t:g} s") for t in round_steps(0, self._seconds, 8)]
        healing = history.last(ev.Healing)
        self.heal = self.x(healing.t) if healing else None
        self.failure = None
        if finding and finding.verdict is Verdict.FAIL:
            self.failure = self.x(self._seconds if finding.seconds is None else finding.seconds), finding.name
        self.merged = any(mark.events > 1 for lane in self.lanes for mark in lane.marks)

    def x(self, t: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * min(t / self._seconds, 1), 1)

    def _lanes(self) -> list[WorkerLane]:
        history = self._history
        lives, marks = defaultdict[int, list[Life]](list), defaultdict[int, list[tuple[str, float, object]]](list)
        for life in history.lives.values():
            lives[life.worker].append(life)
        for fault in history.of(ev.Fault):
            marks[fault.worker].append((fault.nature.family, fault.t, fault))
        for shape, events in (("restored", history.of(ev.Restored)), ("callback", history.of(ev.Callback))):
            for event in events:
                marks[event.worker].append((shape, event.t, shape))
        expected = () if history.target.script else range(1, history.scenario.workers + 1)
        lanes = []
        for index, worker in enumerate(sorted({*expected, *lives, *marks})):
            lane = WorkerLane(f"worker {worker}" if worker else "driver", TOP + LANE * index + LANE // 2)
            own, lane.marks = lives[worker], self._merged_marks(marks[worker])
            spans = [self._span(life, successor) for life, successor in zip(own, [*own[1:], None], strict=False)]
            lane.lives = self._bars([span for span, _ in spans], "life")
            lane.stalls = self._bars([stall for _, stalls in spans for stall in stalls], "stall")
            lane.summary = "" if not own else "1 life" if len(own) == 1 else f"{len(own):,} lives"
            lanes.append(lane)
        return lanes

    def _span(self, life: Life, successor: Life | None) -> tuple[Span, list[Span]]:
        """When the life ran, and when it stalled. A hang ends the life, and lasts until the worker is replaced."""
        end = replaced = successor.born.t if successor else self._seconds
        last = life.faults[-1] if life.faults else None
        if last and not last.nature.passes and not any(step.t > last.t for step in life.stepped[-1:]):
            end = last.t
        stalls = [fault for fault in life.faults if fault.nature.family == "stall"]
        return (life.born.t, end), [(f.t, min(f.t + f.seconds, end) if f.seconds else replaced) for f in stalls]

    def _bars(self, spans: list[Span], noun: str) -> list[Bar]:
        groups: list[list[float]] = []  # start, end, and the first and last number
        for number, (start, end) in enumerate(spans, 1):
            if groups and self.x(end) - self.x(groups[-1][0]) < 4:
                groups[-1][1], groups[-1][3] = end, number
            else:
                groups.append([start, end, number, number])
        bars = []
        for start, end, first, last in groups:
            which = f"{noun} {first}" + (f" to {last}" if last > first else "")
            width = round(max(self.x(end) - self.x(start) - 1, 1), 1)
            bars.append(Bar(self.x(start), width, f"{which}: {start:.2f} to {end:.2f} s"))
        return bars

    def _merged_marks(self, marks: list[tuple[str, float, object]]) -> list[EventSymbol]:
        merged: list[EventSymbol] = []
        latest: dict[str, int] = {}
        for shape, t, what in marks:
            index = latest.get(shape)
            if index is not None and self.x(t) - merged[index].x < _MARK_WIDTH:
                merged[index] = merged[index]._replace(events=merged[index].events + 1)
            else:
                latest[shape] = len(merged)
                title = f"{shape} (t={t:.2f} s)" if what is shape else str(what)
                merged.append(EventSymbol(shape, self.x(t), title, 1))
        return merged

    def _mean_returns(self) -> dict[int, float]:
        """From the envs' own episodes, a few pixels at a time."""
        columns = defaultdict(list)
        for episode in self._history.returns.episodes:
            columns[round(self.x(episode.t) / 4) * 4].append(episode.mean)
        return {x: sum(value / len(values) for value in values) for x, values in columns.items()}

    def _draw_curve(self) -> None:
        history, wanted = self._history, self._history.scenario.expect.min_return
        train = {round(self.x(i.t)): i.train_return for i in history.of(ev.Iteration) if i.train_return is not None}
        train = train or self._mean_returns()
        scores = {
            round(self.x(e.t) / 4) * 4: e.eval_return for e in history.of(ev.Evaluated) if e.eval_return is not None
        }
        values = [*train.values(), *scores.values(), *([] if wanted is None else [wanted])]
        low, high = min([0.0, *values]), max([0.0, *values])
        high = high if high > low else low + 1

        def y(value: float) -> float:
            return round(self.curve_top + CURVE * (high / 2 - value / 2) / (high / 2 - low / 2), 1)

        self.train = " ".join(f"{x},{y(value)}" for x, value in train.items())
        self.scores = [(x, y(value), value) for x, value in scores.items()]
        self.levels = [(y(value), f"{value:g}") for value in round_steps(low, high, 4)]
        self.wanted = None if wanted is None else y(wanted)


def round_steps(low: float, high: float, most: int) -> list[float]:
    rough = high / most - low / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
