"""A `preempt` trial as a tree of lives. Each starts from an empty folder, or from what an interruption left."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import TypeVar, cast

from harness.history import preempt_events as pe
from harness.history.events import Counted, Event, Leaked
from harness.history.file_events import FileRead
from harness.history.model import History
from harness.history.probe_events import ProcessEnded
from harness.measures import measure, tolerances
from harness.measures.preempt.saves import Save, Saves
from harness.measures.tolerances import UPDATES_BETWEEN_RANKS
from harness.system.processes import exit_status

E = TypeVar("E", bound=Event)

_KINDS: tuple[type[Event], ...] = (*pe.PreemptEvent.__args__, FileRead, ProcessEnded, Counted, Leaked)
#: Under this key, a history's `measured` holds the rank that its measures follow, if that is not the first.
FOLLOWED_RANK = "followed rank"


@dataclass(eq=False)
class ScriptLife:
    """One start of the command."""

    began: pe.LifeBegan
    cut: pe.Interrupted | None = None
    parent: "ScriptLife | None" = None  # the life that `cut` interrupted
    saves: Saves = field(default_factory=Saves)
    #: The learner's, by name, as they were before this life first trained them.
    tensors: dict[str, pe.Tensor] = field(default_factory=dict)
    meetings: list[pe.OptimizerMet | pe.TensorsMet] = field(default_factory=list)  # the events that told of those
    trained: set[str] = field(default_factory=set)
    #: When each tensor first changed, or was replaced.
    moved: dict[str, float] = field(default_factory=dict)
    #: By rank, the first process to make an update.
    learners: dict[int, int] = field(default_factory=dict)
    _weighed: set[str] = field(default_factory=set)
    _events: defaultdict[type, list[Event]] = field(default_factory=lambda: defaultdict(list))

    @property
    def number(self) -> int:
        return self.began.life

    def add(self, event: Event) -> None:
        self._events[type(event)].append(event)
        self.saves.see(event)
        if isinstance(event, pe.OptimizerMet):
            self.learners.setdefault(event.rank, event.pid)
        if isinstance(event, pe.OptimizerMet | pe.TensorsMet) and event.pid == self.saves.learner:
            self._meet(event)
        elif isinstance(event, pe.Weighed | pe.Adjusted) and event.pid == self.saves.learner:
            self._note_moves(event)

    def _meet(self, event: pe.OptimizerMet | pe.TensorsMet) -> None:
        self.meetings.append(event)
        for tensor in event.tensors:
            known = self.tensors.get(tensor.name, tensor)
            self.tensors[tensor.name] = pe.Tensor(
                name=tensor.name,
                trained=known.trained or tensor.trained,
                digests=list(dict.fromkeys([*known.digests, *tensor.digests])),
                wholes=known.wholes or tensor.wholes,
            )
            if tensor.trained:
                self.trained.add(tensor.name)

    def _note_moves(self, event: pe.Weighed | pe.Adjusted) -> None:
        if isinstance(event, pe.Weighed):
            self.trained.update(event.changed)
        gone = event.gone if isinstance(event, pe.Adjusted) else []
        for name in (*self._weighed.intersection(event.changed), *gone):
            self.moved.setdefault(name, event.t)
        self._weighed.update(event.changed)

    def of(self, kind: type[E]) -> list[E]:
        return self._events.get(kind, [])  # type: ignore[return-value]

    def own(self, kind: type[E]) -> list[E]:
        """Those of the rank that is followed."""
        return [event for event in self.of(kind) if event.rank == self.saves.rank]

    @property
    def ranks_in_step(self) -> list[int]:
        """The first, and those that made as many updates. One with a task of its own is left alone."""
        made = {update.pid: update.n for update in self.of(pe.Weighed)}
        gaps = {rank: abs(made.get(pid, 0) - self.saves.updates) for rank, pid in self.learners.items()}
        return sorted(rank for rank, gap in gaps.items() if gap <= UPDATES_BETWEEN_RANKS)

    def cuts_with(self, last: pe.Interrupted) -> list[pe.Interrupted]:
        """The interruptions that led to this life, from a fresh start on, and then one of its own."""
        return [*(self.parent.cuts_with(self.cut) if self.parent and self.cut else []), last]

    @cached_property
    def updates(self) -> list[pe.Weighed]:
        return [update for update in self.of(pe.Weighed) if update.pid == self.saves.learner]

    @property
    def lasting_optimizers(self) -> int:
        """How many the learner had made by its first update, and went on to step."""
        return sum(met.pid == self.saves.learner and not met.late for met in self.of(pe.OptimizerMet))

    @property
    def has_several_learners(self) -> bool:
        """Processes of one rank that train weights of their own. Not those that a launcher starts after a loss."""
        lost_at = min((cut.t for cut in self.of(pe.Interrupted) if cut.victim is not None), default=inf)
        firsts = [update for update in self.own(pe.Weighed) if update.n == 1 and update.t < lost_at]
        return len({frozenset(update.changed.values()) for update in firsts}) > 1

    @property
    def seconds_to_start(self) -> float:
        return self.updates[0].t - self.began.t

    @property
    def end(self) -> pe.LifeEnded | None:
        return next(iter(self.of(pe.LifeEnded)), None)

    @property
    def has_exited(self) -> bool:
        """By its own doing, and by no signal."""
        return self.end is not None and self.end.how == "exited" and self.end.code >= 0

    @property
    def crash(self) -> str | None:
        """As in "ended with EOFError", if it did not end well by itself."""
        if self.end is None or (self.end.how == "exited" and not self.end.code):
            return None
        if errors := [ended.errors[0] for ended in self.of(ProcessEnded) if ended.top and ended.errors]:
            return f"ended with {str(errors[-1]).splitlines()[0][:300]}"
        return exit_status(self.end.code) if self.end.how == "exited" else None

    @property
    def last_words(self) -> str:
        return self.end.last_words if self.end else ""

    @property
    def was_hit(self) -> bool:
        return any(not cut.copied for cut in self.of(pe.Interrupted))

    @property
    def ran_to_its_end(self) -> bool:
        """With a fast clock, it may only have met a limit on its time."""
        has_finished = self.end is not None and (self.end.how, self.end.code) == ("exited", 0)
        return has_finished and not self.was_hit and not self.began.fast_clock

    @property
    def reads(self) -> list[str]:
        """The files that it read before its first update."""
        return [read.path for read in self.of(FileRead) if not self.updates or read.t < self.updates[0].t]

    def rows_at(self, save: Save) -> dict[str, int]:
        """By log, as that save began."""
        return next((count.rows for count in self.of(pe.LogsCounted) if count.t >= save.began), {})

    def save_hit_by(self, cut: pe.Interrupted) -> Save | None:
        """The save that `cut` left unfinished."""
        begun = [save for save in self.saves.groups if save.began <= cut.t]
        if cut.stage:
            return next((save for save in reversed(begun) if save.background == (cut.stage.n is None)), None)
        if cut.copied or self.end is None:
            return None
        # A save in answer to SIGTERM may outlast the grace, or the process may leave without waiting for it.
        last = self.saves.groups[-1] if self.saves.groups else None
        if last and last.began > cut.t and last.update == self.saves.updates:
            was_cut_off = self.end.how != "exited" and self.end.t - last.ended < tolerances.SAVE_SETTLED_SECONDS
            return last if last.open_files or was_cut_off else None
        return None

    def is_over(self, save: Save, cut: pe.Interrupted) -> bool:
        """Whether a save that had begun has all its stages behind it, in the files that `cut` left."""
        if save is self.save_hit_by(cut):
            return False
        return not save.background or self.saves.is_over(save, self.left_at(cut), self.has_exited and not cut.copied)

    def save_under_way(self, cut: pe.Interrupted) -> Save | None:
        """In the background, where `cut` was not aimed at it."""
        return self.saves.under_way(self.left_at(cut), self.has_exited and not cut.copied)

    def left_at(self, cut: pe.Interrupted) -> float:
        """The time of the files that `cut` left."""
        return cut.t if cut.copied or self.end is None else self.end.t


@measure
def lives_of(history: History) -> list[ScriptLife]:
    """Without the twins, whose variables we have changed."""
    return [life for life in _all_lives(history) if not life.began.twin]


@measure
def twins_of(history: History) -> dict[str, ScriptLife]:
    """By role."""
    return {life.began.twin.role: life for life in _all_lives(history) if life.began.twin and life.end}


@measure
def _all_lives(history: History) -> list[ScriptLife]:
    rank = cast(int, history.measured.get(FOLLOWED_RANK, 0))
    lives: list[ScriptLife] = []
    cuts: dict[int | None, tuple[pe.Interrupted, ScriptLife]] = {}
    for event in sorted((event for kind in _KINDS for event in history.of(kind)), key=lambda event: event.t):
        if isinstance(event, pe.LifeBegan):
            cut, parent = cuts.get(event.after, (None, None))
            lives.append(ScriptLife(event, cut, parent, Saves(rank)))
        elif lives:
            lives[-1].add(event)
            if isinstance(event, pe.Interrupted):
                cuts[event.number] = event, lives[-1]
    return lives


def saves_of(history: History) -> list[Save]:
    """Those that hold weights, in all lives."""
    return [save for life in lives_of(history) for save in life.saves.of_weights]
