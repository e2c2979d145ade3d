"""One line of progress while a run is going, on a terminal. Each life of `preempt` also gets a line in a log."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from harness.history import events as ev
from harness.history.audit_events import EnvTaped
from harness.history.preempt_events import LifeBegan, Weighed
from harness.report.text import one_line


@contextmanager
def progress(name: str) -> Iterator[Any]:
    """Gives a watcher for the run's events."""
    if not sys.stderr.isatty():
        yield _tell_of_lives
        return
    from rich.console import Console
    from rich.text import Text

    line = _ProgressLine(one_line(name))
    with Console(stderr=True).status(Text(str(line))) as status:
        yield lambda events: status.update(Text(str(line.after(events))))


def _tell_of_lives(events: Sequence[ev.Event]) -> None:
    for event in events:
        if isinstance(event, LifeBegan):
            print(one_line(str(event)), file=sys.stderr)


class _ProgressLine:
    def __init__(self, name: str) -> None:
        self._name, self._phase = name, "starting"
        self._steps = self._faults = self._rebirths = 0
        self._score = self._life = ""
        self._updates = 0
        self._audits, self._runs = False, 0

    def after(self, events: Sequence[ev.Event]) -> "_ProgressLine":
        for event in events:
            match event:
                case ev.Iteration():
                    self._steps = event.env_steps
                case ev.Fault():
                    self._faults += 1
                case ev.Born():
                    self._rebirths += event.life > 1
                    self._phase = "training" if self._phase == "starting" else self._phase
                case EnvTaped():
                    self._audits = True
                case ev.Launched():
                    self._runs += 1
                case ev.Evaluated(eval_return=float(score)):
                    self._score = f", return {score:.0f}"
                case LifeBegan():
                    self._life, self._updates = one_line(str(event)), 0
                case Weighed():
                    self._updates = event.n
                case ev.Healing() | ev.Closing():
                    self._phase = type(event).__name__.lower()
        return self

    def __str__(self) -> str:
        if self._audits:
            return f"{self._name}: twin {self._runs}"
        if self._life:
            return f"{self._name}: {self._life}; {self._updates:,} updates"
        counts = f"{self._steps:,} steps, faults {self._faults}, rebirths {self._rebirths}"
        return f"{self._name}: {self._phase}, {counts}{self._score}"
