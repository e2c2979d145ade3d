"""A worker's life is one process. Its counts outlast the envs that are rebuilt inside it."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from contextvars import ContextVar
from pathlib import Path

from faulty_envs import journal

LIVES = "lives"
HEAL = "heal"
#: False while the harness builds an env that it will wrap: a faulty env inside must not count each step again.
OBSERVED = ContextVar("observed", default=True)


class Counts:
    """For one sub-env and agent: the calls of each site, and the steps that returned."""

    __slots__ = ("builds", "closes", "inits", "produced", "resets", "steps")

    def __init__(self) -> None:
        self.inits = self.resets = self.steps = self.closes = self.produced = self.builds = 0


class LifeLedger:
    """The counts of one life. An env that stands alone is in its first, never heals, and records nothing."""

    in_run = False

    def __init__(self, worker: int) -> None:
        self.worker = worker
        self.counts: defaultdict[tuple[int, int], Counts] = defaultdict(Counts)

    @property
    def number(self) -> int:
        return 1

    @property
    def produced(self) -> int:
        return sum(counts.produced for counts in self.counts.values())

    def claim(self) -> None:
        """Make this process the worker's next life, unless it already is."""

    def healing(self) -> bool:
        return False

    def first_to(self, what: str) -> bool:
        return True

    def record(self, event: str, **fields: object) -> None:
        """Journal an event of this life."""


class _LedgerInRun(LifeLedger):
    in_run = True

    def __init__(self, worker: int, run: Path) -> None:
        super().__init__(worker)
        self._folder, self._heal = run / LIVES / str(worker), str(run / HEAL)
        self._claimed: int | None = None
        self._folder.mkdir(parents=True, exist_ok=True)
        journal.current()

    @property
    def number(self) -> int:
        """Before the claim, the number that a claim would get now."""
        return self._claimed or 1 + sum(name.isdigit() for name in os.listdir(self._folder))

    def claim(self) -> None:
        while self._claimed is None:
            if self.first_to(str(number := self.number)):
                self._claimed = number
                self.record("born", pid=os.getpid(), pid_space=pid_space(), wall=time.time())

    def healing(self) -> bool:
        return os.access(self._heal, os.F_OK)

    def first_to(self, what: str) -> bool:
        """True in exactly one of this worker's processes."""
        try:
            (self._folder / what).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def record(self, event: str, **fields: object) -> None:
        journal.write(event, worker=self.worker, life=self.number, **fields)


def pid_space(process: int | str = "self") -> str:
    """The PID namespace in which a process's own id holds. Empty where the system has none."""
    try:
        return os.readlink(f"/proc/{process}/ns/pid")
    except OSError:
        return ""


_ledgers: dict[tuple[int, Path, int], LifeLedger] = {}


def ledger_of(worker: int) -> LifeLedger | None:
    """This process as `worker` of the current run. None outside a run, and for 0, which is the driver."""
    run = journal.run_dir()
    if run is None or worker == 0:
        return None
    key = os.getpid(), run, worker
    if key not in _ledgers:
        _ledgers[key] = _LedgerInRun(worker, run)
    return _ledgers[key]
