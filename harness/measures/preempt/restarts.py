"""A restart is a life that began from the files of an interruption. It resumed if it came up with trained weights."""

from dataclasses import dataclass

from faulty_envs.probes.file_names import is_log
from harness.history.events import Fault, TimedOut
from harness.history.model import History
from harness.history.preempt_events import Interrupted
from harness.history.probe_events import ScriptBegan
from harness.measures import Unmeasurable, measure
from harness.measures.preempt.lives import ScriptLife, lives_of
from harness.measures.preempt.origins import Origin, Past, find_origin
from harness.measures.preempt.saves import Save


@dataclass(eq=False)
class Restart:
    life: ScriptLife
    cut: Interrupted
    pasts: list[Past]  # the lives that led to it, from a fresh start on
    origin: Origin | None  # None if it made no update

    @property
    def first(self) -> ScriptLife:
        return self.pasts[0].life

    @property
    def parent(self) -> ScriptLife:
        return self.pasts[-1].life

    @property
    def cuts(self) -> list[Interrupted]:
        """The interruption of each of its pasts."""
        return self.parent.cuts_with(self.cut)

    @property
    def hit_save(self) -> Save | None:
        """The save within which the fault came. None if it came between saves."""
        if self.cut.control:
            return None
        # A save in the background that the fault met by chance matters only if harm was done.
        is_unharmed = self.resumed and not self.resumed.strays
        return self.parent.save_hit_by(self.cut) or (None if is_unharmed else self.parent.save_under_way(self.cut))

    @property
    def reached(self) -> int:
        """The updates that had been made at the fault, over all lives."""
        past = self.pasts[-1]
        return past.base + sum(update.t <= past.until for update in past.life.updates)

    @property
    def resumed(self) -> Origin | None:
        """Its origin, unless that is a fresh start."""
        origin = self.origin
        return origin if origin and origin.n and (origin.learnt or not origin.strays) else None

    @property
    def inherited(self) -> int:
        """The updates that its weights had behind them."""
        return self.resumed.update if self.resumed else 0

    @property
    def resumed_save(self) -> Save | None:
        if origin := self.resumed:
            return next((save for save in reversed(origin.past.saves) if save.update <= origin.n), None)
        return None

    @property
    def new_reads(self) -> list[str]:
        """The files, other than logs, that it read as it started and that a fresh start did not."""
        always = set(self.first.reads)
        return [path for path in self.life.reads if path not in always and not is_log(path)]

    def __str__(self) -> str:
        life = f" of life {self.parent.number}" if self.parent.cut else ""
        return f"after {self.cut}{life}" + (f", on rank {rank}" if (rank := self.life.saves.rank) else "")


@measure
def restarts_of(history: History) -> list[Restart]:
    restarts: dict[ScriptLife, Restart] = {}
    for life in lives_of(history):
        if life.cut and life.parent and life.end:
            before = restarts.get(life.parent)
            earlier, base = (before.pasts, before.inherited) if before else ([], 0)
            pasts = [*earlier, Past(life.parent, life.parent.left_at(life.cut), base)]
            restarts[life] = Restart(life, life.cut, pasts, find_origin(life, pasts) if life.updates else None)
    return list(restarts.values())


def updates_reached(history: History) -> dict[ScriptLife, int]:
    """For each life, the updates that it inherited and made."""
    fresh = {life: life.saves.updates for life in lives_of(history) if life.cut is None}
    return fresh | {restart.life: restart.inherited + restart.life.saves.updates for restart in restarts_of(history)}


def longest_job(history: History) -> int:
    """The most updates that the job is known to take."""
    return max(updates_reached(history).values(), default=0)


def some_restarts(history: History) -> list[Restart]:
    if not restarts_of(history):
        raise nothing_resumed(history)
    return restarts_of(history)


def clean_resumes(history: History) -> list[Restart]:
    """The restarts that resumed after a fault between saves."""
    resumed = [restart for restart in restarts_of(history) if restart.resumed and not restart.hit_save]
    if not resumed:
        raise nothing_resumed(history)
    return resumed


def interruptions(history: History) -> list[Fault]:
    """Empty only if the script trained, and met no fault of its plan."""
    lives = lives_of(history)
    could_have_fired = history.scenario.faults.plan and lives and lives[0].updates
    if not history.of(Fault) and not could_have_fired:
        raise nothing_resumed(history)
    return history.of(Fault)


def nothing_resumed(history: History) -> Unmeasurable:
    """Why there are no two lives to compare."""
    if history.of(TimedOut) or not lives_of(history):
        return Unmeasurable("the trial ran out of time before a life had resumed")
    if restarts_of(history):
        return Unmeasurable("no life resumed after a fault between saves, so there is nothing to compare")
    first = lives_of(history)[0]
    if first.crash:
        return Unmeasurable(f"the script {first.crash} before any fault", history.output.tail(2000))
    if not history.of(ScriptBegan):
        return Unmeasurable("the probes never attached; the command must start a Python with no -I, -E or -S")
    if not first.updates:
        return Unmeasurable("no step of a torch optimizer was seen, so there are no weights to follow")
    return Unmeasurable("no fault fired, so there was no second life")
