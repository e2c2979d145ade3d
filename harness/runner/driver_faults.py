"""The planned faults that only the driver can time."""

import time

from faulty_envs import journal
from harness.history import events as ev
from harness.runner.observer import Observer
from harness.scenario.model import Scenario


class IdleFaults:
    """Tells the supervisor when a fault at `idle` is due, and waits until it has fired."""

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
            if fault.n <= self._seen.iterations and fault.during == moment and aimed and self._strike(index):
                del self._waiting[index]
        return len(self._waiting) < before

    def _strike(self, index: int) -> bool:
        """The supervisor's deadlines bound this wait."""
        self._seen.update()
        self._seen.answers.clear()
        ev.record(ev.Strike(entry=index, n=self._seen.iterations))
        while not self._seen.answers:
            time.sleep(0.005)
            self._seen.update()
        return self._seen.answers[0].hit


class LearnerFaults:
    """Raises an error in whichever thread updates the weights."""

    def __init__(self, scenario: Scenario) -> None:
        self._plan = {fault.n: (i, fault) for i, fault in enumerate(scenario.faults.plan) if fault.at == "learner"}
        self._updates = 0

    def watch_optimizers(self) -> None:
        """Every `torch.optim` optimizer. An adapter whose stack has none calls `updating` itself."""
        if self._plan:
            from torch.optim.optimizer import register_optimizer_step_pre_hook

            register_optimizer_step_pre_hook(lambda *_: self.updating())

    def updating(self) -> None:
        self._updates += 1
        if self._updates in self._plan:
            entry, planned = self._plan[self._updates]
            headline = "simulated crash in the learner"
            message = f"{headline}, during update {self._updates}"
            place = {"worker": 0, "life": 1, "n": planned.n, "printed": journal.printed()}
            ev.record(
                ev.Fault(kind=planned.kind, at=planned.at, entry=entry, message=message, headline=headline, **place)
            )
            raise RuntimeError(message)
