"""Which deadline binds a run, from what has happened in it."""

from harness.history import events as ev
from harness.history.probe_events import CloseBegan, CloseEnded, ProcessEnded, ScriptBegan, Update
from harness.scenario.model import Scenario


class Deadlines:
    def __init__(self, scenario: Scenario, start: float, seconds: float) -> None:
        self._scenario = scenario
        self._due: dict[ev.Phase, tuple[float, float]] = {}
        self._closing: dict[tuple[int, int], float] = {}  # a script's envs, by worker and process
        self._set("run", start, seconds)

    def begin_a_life(self) -> None:
        """Whatever the last first process was closing has gone with it."""
        self._due.pop("close", None)
        self._closing.clear()

    def see(self, event: ev.Event) -> None:
        budget = self._scenario.budget
        match event:
            case ev.Healing():
                self._set("heal", event.t, budget.heal_seconds)
            case ev.Closing():
                self._begin_to_close(event.t)
            # A script whose main thread has returned may still train in others, unless it has reason to fail.
            case ProcessEnded(top=True) if event.errors or "fail" in self._due:
                self._begin_to_close(event.t)
            case ScriptBegan():  # a shell has gone on to its next Python
                self.begin_a_life()
            case CloseBegan():
                self._closing[event.worker, event.pid] = event.t
            case CloseEnded():
                self._closing.pop((event.worker, event.pid), None)
            case ev.Episode() | ev.Counted() | ev.Reset() | Update():
                self._closing.clear()  # it has left that env behind, and works on
            case ev.Fault(is_blow=True) if self._scenario.expect.outcome == "fails_fast" and "close" not in self._due:
                self._set("fail", event.t, budget.fail_seconds)

    def forget_the_dead(self, living: set[int]) -> None:
        """A process that died in `close` holds nothing up."""
        self._closing = {(worker, pid): began for (worker, pid), began in self._closing.items() if pid in living}

    def passed(self, now: float) -> ev.TimedOut | None:
        close_seconds = self._scenario.budget.close_seconds
        stuck: list[tuple[ev.Phase, tuple[float, float]]] = [
            ("close", (began + close_seconds, close_seconds)) for began in self._closing.values()
        ]
        phase, (due, seconds) = min([*self._due.items(), *stuck], key=lambda item: item[1])
        return ev.TimedOut(phase=phase, seconds=seconds) if now > due else None

    def _begin_to_close(self, t: float) -> None:
        self._due = {"run": self._due["run"]}
        self._set("close", t, self._scenario.budget.close_seconds)

    def _set(self, phase: ev.Phase, start: float, seconds: float) -> None:
        self._due.setdefault(phase, (start + seconds, seconds))
