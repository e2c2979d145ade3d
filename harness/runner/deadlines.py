"""Which deadline binds a run, from what has happened in it."""

from harness.history import events as ev
from harness.scenario.model import Scenario


class Deadlines:
    def __init__(self, scenario: Scenario, start: float, seconds: float) -> None:
        self._scenario = scenario
        self._due: dict[ev.Phase, tuple[float, float]] = {}
        self._set("run", start, seconds)

    def see(self, event: ev.Event) -> None:
        budget = self._scenario.budget
        match event:
            case ev.Healing():
                self._set("heal", event.t, budget.heal_seconds)
            case ev.Closing():
                self._due = {"run": self._due["run"]}
                self._set("close", event.t, budget.close_seconds)
            case ev.Fault() if self._must_fail(event) and "close" not in self._due:
                self._set("fail", event.t, budget.fail_seconds)

    def passed(self, now: float) -> ev.TimedOut | None:
        phase, (due, seconds) = min(self._due.items(), key=lambda item: item[1])
        return ev.TimedOut(phase=phase, seconds=seconds) if now > due else None

    def _set(self, phase: ev.Phase, start: float, seconds: float) -> None:
        self._due.setdefault(phase, (start + seconds, seconds))

    def _must_fail(self, fault: ev.Fault) -> bool:
        harmless = fault.kind == "stall" or fault.at == "close" or not fault.worker
        return self._scenario.expect.outcome == "fails_fast" and not harmless
