"""Fire the faults that come from outside a process. A victim must be found among the run's own processes."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from faulty_envs.kinds import KINDS
from faulty_envs.lives import pid_space
from harness.history import events as ev
from harness.history.probe_events import ScriptBegan
from harness.history.run_dir import OUTPUT
from harness.scenario.model import Scenario
from harness.system.processes import alive
from harness.system.tree import Tree

_DEATH_SECONDS = 5.0


class OutsideFaults:
    def __init__(self, scenario: Scenario, run: Path, tree: Tree, record: Callable[[ev.Event], None]) -> None:
        self._plan, self._output, self._tree, self._record = scenario.faults.plan, run / OUTPUT, tree, record
        self._latest: dict[int, ev.Born] = {}
        self._drivers = 0
        self._script: int | None = None
        #: The first process was hit on purpose, so another is due.
        self.driver_hit = False

    def see(self, event: ev.Event) -> None:
        match event:
            case ev.Started():
                self._drivers += 1
            case ev.Born():
                self._latest[event.worker] = event
            case ScriptBegan():
                self._script = event.pid
            case ev.Fault() if event.nature.orphans:
                self._kill_the_driver()
            case ev.Strike():
                self._record(ev.Struck(entry=event.entry, hit=self._strike(event)))

    def _kill_the_driver(self) -> None:
        """The first process; and if that is only a shell, the script under it."""
        for process in self._tree.processes():
            if process.pid in (self._tree.pid, self._script):
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def _strike(self, strike: ev.Strike) -> bool:
        planned = self._plan[strike.entry]
        kind, victims = KINDS[planned.kind], self._victims(planned.worker)
        for (worker, life), process in victims.items():
            place = {"worker": worker, "life": life, "n": strike.n, "printed": self._output.stat().st_size}
            self._record(ev.Fault(kind=planned.kind, at=planned.at, entry=strike.entry, **place))  # type: ignore[arg-type]
            self.driver_hit |= worker == 0
            with suppress(psutil.NoSuchProcess):
                getattr(process, kind.outside_action)()
        deadline = time.monotonic() + _DEATH_SECONDS
        while kind.family == "crash" and any(map(alive, victims.values())) and time.monotonic() < deadline:
            time.sleep(0.001)
        return bool(victims)

    def _victims(self, worker: int | None) -> dict[tuple[int, int], psutil.Process]:
        ours = self._tree.processes()
        if worker == 0:
            driver = next((process for process in ours if process.pid == self._tree.pid), None)
            return {(0, self._drivers): driver} if driver else {}
        wanted = [born for born in self._latest.values() if worker in (None, born.worker)]
        return {(born.worker, born.life): process for born in wanted for process in ours if is_same(process, born)}


def is_same(process: psutil.Process, born: ev.Born) -> bool:
    """A journal gives a process's id as that process knew it, which in another PID namespace is not ours for it."""
    try:
        if pid_space(process.pid) != born.pid_space or _own_pid(process) != born.pid:
            return False
        # A process that began after the birth has only inherited the id. Start times are rough.
        return process.create_time() < born.wall + 2
    except (psutil.Error, OSError):
        return False


def _own_pid(process: psutil.Process) -> int:
    if pid_space(process.pid) == pid_space():
        return process.pid
    ids = re.search(r"^NSpid:.*\s(\d+)$", Path(f"/proc/{process.pid}/status").read_text(), re.MULTILINE)
    return int(ids[1]) if ids else 0
