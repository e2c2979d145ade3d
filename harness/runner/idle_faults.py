"""Kill or freeze workers, or the driver itself, from outside the env."""

import time
from contextlib import suppress

import psutil

from faulty_envs.spec import PlannedFault
from harness.history import events as ev
from harness.runner.observer import Observer
from harness.scenario.model import Scenario
from harness.system.processes import alive


class IdleFaults:
    def __init__(self, scenario: Scenario, seen: Observer) -> None:
        fired = {fault.entry for fault in seen.faults}  # under an earlier driver
        plan = [(i, fault) for i, fault in enumerate(scenario.faults.plan) if fault.at == "idle" and i not in fired]
        self._waiting = dict(sorted(plan, key=lambda item: item[1].worker == 0))  # nothing follows the driver's
        self._seen = seen

    def stop(self) -> None:
        self._waiting.clear()

    def due_after_iteration(self) -> bool:
        return any(fault.n <= self._seen.iterations and not fault.during for fault in self._waiting.values())

    def fire(self, moment: str | None = None, worker: int | None = None) -> bool:
        """Fire what is due now. A fault whose victim has no live process waits for the next chance."""
        before = len(self._waiting)
        for index, fault in list(self._waiting.items()):
            aimed = worker is None or fault.worker in (None, 0, worker)
            if fault.n <= self._seen.iterations and fault.during == moment and aimed and self._strike(index, fault):
                del self._waiting[index]
        return len(self._waiting) < before

    def _strike(self, index: int, fault: PlannedFault) -> bool:
        self._seen.update()
        victims = self._victims(fault.worker)
        for (worker, life), process in victims.items():
            ev.record(
                ev.Fault(worker=worker, life=life, kind=fault.kind, at="idle", n=self._seen.iterations, entry=index)
            )
            with suppress(psutil.NoSuchProcess):
                process.kill() if fault.kind == "kill" else process.suspend()
        deadline = time.monotonic() + 5
        while fault.kind == "kill" and any(map(alive, victims.values())) and time.monotonic() < deadline:
            time.sleep(0.001)
        return bool(victims)

    def _victims(self, worker: int | None) -> dict[tuple[int, int], psutil.Process]:
        if worker == 0:
            return {(0, self._seen.drivers): psutil.Process()}
        found = {}
        for born in self._seen.latest.values():
            with suppress(psutil.Error):
                process = psutil.Process(born.pid)
                # A process that began after the birth has only inherited the id. Start times are rough.
                if worker in (None, born.worker) and alive(process) and process.create_time() < born.wall + 2:
                    found[born.worker, born.life] = process
        return found
