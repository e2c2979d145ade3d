"""A run's events, indexed for the checks."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from harness.history import events as ev
from harness.history.file_events import WriteStopped
from harness.history.output import Output
from harness.history.returns import Returns
from harness.scenario.model import Scenario

if TYPE_CHECKING:
    from harness.history.audit_twins import TwinSource

E = TypeVar("E", bound=ev.Event)
T = TypeVar("T")
K = TypeVar("K")

_SUPERVISOR = (ev.Leaked, ev.LogsRead, ev.Ended)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Each group keeps the items' order."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


class MissingTwin(Exception):
    """A check needs a twin that has not been run. The trial then runs it, or else the check is inconclusive."""

    def __init__(self, role: str) -> None:
        super().__init__(role)
        self.role = role


class StoppedTwin(Exception):
    """A check needs a twin that was ended at a write outside its scratch folder, and so shows too little."""


@dataclass(eq=False)
class Life:
    """One process of one worker, as its envs saw it."""

    born: ev.Born
    driver: int  # 1, and one more after each resume
    previous: "Life | None"  # the life that it replaced, under the same driver
    events: list[ev.LifeEvent] = field(default_factory=list)
    faults: list[ev.Fault] = field(default_factory=list)  # those from outside too
    stepped: list[ev.Stepped] = field(default_factory=list)

    @property
    def worker(self) -> int:
        return self.born.worker

    @property
    def last_seen(self) -> float:
        return max(event.t for event in (self.born, *self.events[-1:], *self.faults[-1:]))

    def __str__(self) -> str:
        return f"worker {self.worker}, life {self.born.life}"


class History:
    """`events` come in order. Their times are shifted, in place, to start at 0."""

    def __init__(
        self,
        scenario: Scenario,
        events: Iterable[ev.Event],
        output: Output | None = None,
        twins: Mapping[str, Callable[[], "History"]] | None = None,
        folder: Path | None = None,
    ) -> None:
        self.scenario, self.output, self.folder = scenario, output or Output(b""), folder
        self._twin_readers, self._twins = twins or {}, dict[str, History]()
        #: What each measure made of it.
        self.measured: dict[object, object] = {}
        #: Where an audit's measures get their twins.
        self.twin_source: TwinSource | None = None
        self._by_type: defaultdict[type, list[ev.Event]] = defaultdict(list)
        self.seconds, start, ended = 0.0, None, False
        for event in events:
            start = event.t if start is None else start
            event.t -= start
            # What processes do while the supervisor takes them apart is not evidence.
            if not ended or isinstance(event, _SUPERVISOR):
                self._by_type[type(event)].append(event)
                self.seconds = event.t
            ended = ended or type(event) in (ev.TimedOut, ev.Stopped)

    def of(self, kind: type[E]) -> list[E]:
        return self._by_type.get(kind, [])  # type: ignore[return-value]

    def last(self, kind: type[E]) -> E | None:
        return next(reversed(self.of(kind)), None)

    @property
    def twin_roles(self) -> list[str]:
        return list(self._twin_readers)

    def twin(self, role: str) -> "History":
        """Another run of the same target that differs from this one in one thing, which `role` names."""
        for stopped in self.stored_twin(role).of(WriteStopped):
            raise StoppedTwin(stopped)
        return self.stored_twin(role)

    def stored_twins(self) -> list["History"]:
        return [self.stored_twin(role) for role in self._twin_readers]

    def stored_twin(self, role: str) -> "History":
        """Even one that was stopped."""
        if role not in self._twin_readers:
            raise MissingTwin(role)
        if role not in self._twins:
            self._twins[role] = self._twin_readers[role]()
        return self._twins[role]

    def count_by_worker(self, kind: type[ev.Restored | ev.Callback]) -> Counter[int]:
        return Counter(event.worker for event in self.of(kind))

    @cached_property
    def target(self) -> ev.Started:
        return self.last(ev.Started) or ev.Started()

    @cached_property
    def _driver_starts(self) -> list[float]:
        return [started.t for started in self.of(ev.Started)]

    def driver_at(self, t: float) -> int:
        return bisect_right(self._driver_starts, t)

    @cached_property
    def lives(self) -> dict[tuple[int, int], Life]:
        """By worker and life, in order of birth."""
        lives: dict[tuple[int, int], Life] = {}
        for born in self.of(ev.Born):
            driver, before = self.driver_at(born.t), lives.get((born.worker, born.life - 1))
            lives[born.worker, born.life] = Life(born, driver, before if before and before.driver == driver else None)
        kinds: tuple[type[ev.LifeEvent], ...] = (ev.Reset, ev.EnvClosed, ev.Fault, ev.Stepped)
        for event in sorted((event for kind in kinds for event in self.of(kind)), key=lambda event: event.t):
            if life := lives.get((event.worker, event.life)):
                if isinstance(event, ev.Fault):
                    life.faults.append(event)
                elif isinstance(event, ev.Stepped):
                    life.stepped.append(event)
                if not (isinstance(event, ev.Fault) and event.at == "idle"):
                    life.events.append(event)
        return lives

    @cached_property
    def _lives_by_pid(self) -> dict[tuple[int, int], list[Life]]:
        return grouped(self.lives.values(), lambda life: (life.worker, life.born.pid))

    def life_of(self, event: ev.Delivered | ev.Dropped | ev.Restored | ev.Callback) -> Life | None:
        """The life that a target means by a process id. Where an id was reused, the nearest in time."""
        lives = self._lives_by_pid.get((event.worker, event.pid or 0))
        if not lives or len(lives) == 1:
            return lives[0] if lives else None
        return min(lives, key=lambda life: max(life.born.t - event.t, event.t - life.last_seen, 0))

    @cached_property
    def deliveries(self) -> dict[Life | None, list[ev.Delivered]]:
        return grouped(self.of(ev.Delivered), self.life_of)

    @cached_property
    def _steps_by_env(self) -> dict[tuple[int, int], list[ev.Stepped]]:
        return grouped(self.of(ev.Stepped), lambda stepped: (stepped.worker, stepped.sub_env))

    def recovery(self, fault: ev.Fault) -> ev.Stepped | None:
        """The first good step of the env that `fault` hit."""
        steps = self._steps_by_env.get((fault.worker, fault.sub_env), [])
        index = bisect_right(steps, fault.t, key=lambda step: step.t)
        # A fault from outside is journalled a moment before it lands, while its victim still runs.
        while fault.at == "idle" and index < len(steps) and steps[index].life <= fault.life:
            index += 1
        return steps[index] if index < len(steps) else None

    @cached_property
    def returns(self) -> Returns:
        return Returns(self)

    @property
    def env_steps(self) -> int:
        """Steps spent before the heal phase."""
        healing = self.last(ev.Healing)
        return self.returns.steps_until(healing.t if healing else self.seconds)

    @property
    def eval_return(self) -> float | None:
        return self.returns.final

    @property
    def curve(self) -> list[tuple[int, float]]:
        """For each finished episode: the steps that all envs had taken, and its raw return, as the agents' mean."""
        return [(point.steps, point.mean) for point in self.returns.episodes]

    @property
    def restorations(self) -> dict[int, int]:
        """By worker: the target's own history where it keeps one, or else the births that the envs saw."""
        if "restorations" in self.target.witnesses:
            return dict(sorted(self.count_by_worker(ev.Restored).items()))
        return dict(sorted(Counter(life.worker for life in self.lives.values() if life.previous).items()))
