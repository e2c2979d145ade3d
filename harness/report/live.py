"""One line of progress while a run is going, on a terminal.

A log gets a line for each life of `preempt`, and one every few seconds from an audit or a comparison.
"""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from harness.history import events as ev
from harness.history.audit_events import TwinProgress
from harness.history.preempt_events import LifeBegan, Weighed
from harness.report.text import one_line
from harness.system.words import counted

_QUIET_SECONDS = 10.0


@contextmanager
def progress(name: str) -> Iterator[Any]:
    """Gives a watcher for the run's events."""
    if not sys.stderr.isatty():
        yield _Log(one_line(name)).see
        return
    from rich.console import Console
    from rich.text import Text

    line = _ProgressLine(one_line(name))
    with Console(stderr=True).status(Text(str(line))) as status:
        yield lambda events: status.update(Text(str(line.after(events))))


class _Twins:
    """Those of one trial. Each is watched by a thread of its own."""

    def __init__(self) -> None:
        self._latest: dict[str, TwinProgress] = {}

    def see(self, event: TwinProgress) -> None:
        self._latest[event.role] = event

    def __bool__(self) -> bool:
        return bool(self._latest)

    def __str__(self) -> str:
        twins = list(self._latest.values())
        done = f"{counted(sum(twin.is_over for twin in twins), 'twin')} done"
        running = [f"{twin.role} {_waits_for(twin)}" for twin in twins if not twin.is_over]
        return "; ".join([done, *(running or ["measuring"])])


def _waits_for(twin: TwinProgress) -> str:
    if twin.rows == 0:
        return "waits for the script's first step"
    doing = "is learning" if twin.learns else "waits for the first update"
    return f"{doing}, after {counted(twin.rows, 'step')}" if twin.rows else doing


class _Log:
    def __init__(self, name: str) -> None:
        self._name, self._twins, self._lock = name, _Twins(), threading.Lock()
        self._began = self._last_told = time.monotonic()

    def see(self, events: Sequence[ev.Event]) -> None:
        for event in events:
            if isinstance(event, LifeBegan):
                print(one_line(str(event)), file=sys.stderr)
            elif isinstance(event, TwinProgress):
                self._see_a_twin(event)

    def _see_a_twin(self, event: TwinProgress) -> None:
        with self._lock:
            self._twins.see(event)
            if (now := time.monotonic()) - self._last_told >= _QUIET_SECONDS:
                self._last_told = now
                print(f"{self._name}, {now - self._began:.0f} s: {self._twins}", file=sys.stderr, flush=True)


class _ProgressLine:
    def __init__(self, name: str) -> None:
        self._name, self._phase = name, "starting"
        self._steps = self._faults = self._rebirths = 0
        self._score = self._life = ""
        self._updates = 0
        self._twins = _Twins()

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
                case TwinProgress():
                    self._twins.see(event)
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
        if self._twins:
            return f"{self._name}: {self._twins}"
        if self._life:
            return f"{self._name}: {self._life}; {self._updates:,} updates"
        counts = f"{self._steps:,} steps, faults {self._faults}, rebirths {self._rebirths}"
        return f"{self._name}: {self._phase}, {counts}{self._score}"
