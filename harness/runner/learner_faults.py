"""In the driver: raise an error in whichever thread updates the weights."""

from faulty_envs import journal
from harness.history import events as ev
from harness.scenario.model import Scenario


class LearnerFaults:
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
