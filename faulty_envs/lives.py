"""A worker's life is one process. Its counts outlast the envs that are rebuilt inside it."""

import os
import time
from collections import defaultdict
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from faulty_envs import journal

LIVES = "lives"
HEAL = "heal"
#: False while the harness builds an env that it will wrap: a faulty env inside must not count each step again.
OBSERVED = ContextVar("observed", default=True)


@dataclass(slots=True)
class Counts:
    """For one sub-env and agent: the calls of each site, and the steps that returned."""

    inits: int = 0
    resets: int = 0
    steps: int = 0
    closes: int = 0
    produced: int = 0
    builds: int = 0


class Life:
    """The life of an env that stands alone: it is the first, it never heals, and it records nothing."""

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


class _LifeInRun(Life):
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
                self.record("born", pid=os.getpid(), wall=time.time())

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


_lives: dict[tuple[int, Path, int], Life] = {}


def life_of(worker: int) -> Life | None:
    """This process as `worker` of the current run. None outside a run, and for 0, which is the driver."""
    run = journal.run_dir()
    if run is None or worker == 0:
        return None
    key = os.getpid(), run, worker
    if key not in _lives:
        _lives[key] = _LifeInRun(worker, run)
    return _lives[key]
