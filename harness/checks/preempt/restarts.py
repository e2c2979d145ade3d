"""What each life after an interruption had a right to, and what it came up with."""

from collections.abc import Callable
from dataclasses import dataclass
from posixpath import basename
from typing import NamedTuple
from weakref import WeakKeyDictionary

from faulty_envs.probes.file_names import family
from harness.checks.preempt.finished_saves import Due, last_finished, parts_of_checkpoints
from harness.checks.preempt.origins import Origin, Past, find_origin
from harness.checks.preempt.references import moved_references
from harness.history.model import History
from harness.history.preempt_events import Interrupted, Weighed
from harness.history.preempt_lives import ScriptLife, lives_of
from harness.history.preempt_saves import Save
from harness.history.verdict import Finding, failed, inconclusive


class Flaw(NamedTuple):
    reason: str
    evidence: tuple[str, ...] = ()
    sure: bool = True


@dataclass(eq=False)
class Restart:
    life: ScriptLife
    cut: Interrupted
    pasts: list[Past]
    origin: Origin | None  # None if it made no update
    due: Due | None = None

    @property
    def parent(self) -> ScriptLife:
        return self.pasts[-1].life

    @property
    def hit_save(self) -> Save | None:
        if self.cut.control:
            return None
        # A save in the background that the fault met by chance matters only if harm was done.
        is_unharmed = self.resumed and not self.resumed.strays
        return self.parent.save_hit_by(self.cut) or (None if is_unharmed else self.parent.save_under_way(self.cut))

    @property
    def reached(self) -> int:
        """The updates that had been made, over all lives."""
        past = self.pasts[-1]
        return past.base + sum(update.t <= past.until for update in past.life.updates)

    @property
    def resumed(self) -> Origin | None:
        """Its origin, unless that is a fresh start."""
        origin = self.origin
        return origin if origin and origin.n and (origin.learnt or not origin.strays) else None

    @property
    def resumed_save(self) -> Save | None:
        if origin := self.resumed:
            saves = (save for save in origin.past.life.saves.of_weights if save.began <= origin.past.until)
            return next((save for save in reversed(list(saves)) if save.update <= origin.n), None)
        return None

    def __str__(self) -> str:
        return f"after {self.cut}" + (f" of life {self.parent.number}" if self.parent.cut else "")

    def finding(self, flaw: Flaw) -> Finding:
        evidence = (
            *filter(None, flaw.evidence),
            f"fault:  {self.cut}, in life {self.parent.number}",
            f"plan:   {self._as_plan()}",
        )
        if not flaw.sure:
            return inconclusive(flaw.reason, *evidence)
        if any(_learners_differ(past.life) for past in self.pasts):
            return inconclusive(
                f"several processes train weights of their own; for the first, {flaw.reason}", *evidence
            )
        return failed(flaw.reason, *evidence, seconds=self.life.began.t)

    def _as_plan(self) -> str:
        cuts = [*(past.life.cut for past in self.pasts if past.life.cut), self.cut]
        return "[" + ", ".join(_as_entry(cut, life) for life, cut in enumerate(cuts, 1)) + "]"


def _as_entry(cut: Interrupted, life: int) -> str:
    place = f"at: update, n: {cut.update}"
    if cut.stage and not cut.control:
        place = f"at: save, n: {cut.save}, stage: {cut.stage.operation}"
        if pattern := cut.stage.pattern:
            place += ", file: '{}'".format(pattern.replace("'", "''"))
        if cut.nth > 1:
            place += f", nth: {cut.nth}"
    return f"{{kind: {cut.kind}, {place}" + (f", life: {life}}}" if life > 1 else "}")


def _learners_differ(life: ScriptLife) -> bool:
    """Those of data-parallel training agree."""
    return len({frozenset(update.changed.values()) for update in life.of(Weighed) if update.n == 1}) > 1


class Restarts:
    def __init__(self, lives: list[ScriptLife]) -> None:
        self.lives = lives
        self.all: list[Restart] = []
        pasts_of: dict[ScriptLife, tuple[list[Past], int]] = {}
        for life in lives:
            if life.cut is None or life.parent is None:
                pasts_of[life] = [], 0
            elif life.parent in pasts_of and life.end:
                earlier, base = pasts_of[life.parent]
                pasts = [*earlier, Past(life.parent, life.parent.left_at(life.cut), base)]
                restart = Restart(life, life.cut, pasts, find_origin(life, pasts) if life.updates else None)
                self.all.append(restart)
                pasts_of[life] = pasts, restart.resumed.update if restart.resumed else 0
        #: For each life, the updates that it inherited and made.
        self.reached = {life: base + life.saves.updates for life, (_, base) in pasts_of.items()}
        #: The most updates that the job is known to take.
        self.longest = max(self.reached.values(), default=0)
        self.saves = [save for life in lives for save in life.saves.of_weights]
        #: Not those at the end of a life, or on SIGTERM.
        self.saves_in_training = [
            save for life in lives for save in life.saves.of_weights if save.update < life.saves.updates
        ]
        self._read = {family(path) for restart in self.all for path in restart.life.reads}
        self._parts = {life: parts_of_checkpoints(life, self._read) for life in lives}
        #: The families of the files that a start goes by. Empty if no life read any.
        self.checkpoints = self._read_families() or self._resumed_families()
        for restart in self.all:
            restart.due = self._last_finished(restart)

    @property
    def between_saves(self) -> list[Restart]:
        return [restart for restart in self.all if not restart.hit_save]

    @property
    def within_saves(self) -> list[Restart]:
        return [restart for restart in self.all if restart.hit_save]

    def first_flaw(self, find: Callable[[Restart], Flaw | None]) -> Finding | None:
        """After a fault between saves. One that is sure comes first."""
        flawed = [(restart, flaw) for restart in self.between_saves if (flaw := find(restart))]
        flawed.sort(key=lambda pair: not pair[1].sure)
        return flawed[0][0].finding(flawed[0][1]) if flawed else None

    def moved_references(self, restart: Restart) -> list[str]:
        return moved_references(restart.life, restart.pasts[0].life, self.lives) if restart.resumed else []

    def is_checkpoint(self, save: Save) -> bool:
        """Not an export or a best model that no start reads. But a start should not prefer the best to the last."""
        if not self.checkpoints or all("best" in basename(name).lower() for name in self.checkpoints):
            return True
        return not self.checkpoints.isdisjoint(map(family, save.sizes))

    def _read_families(self) -> set[str]:
        sizes = {
            family(path): size
            for save in self.saves
            for path, size in save.sizes.items()
            if family(path) in self._read and size >= save.parameters / 4
        }
        return {name for name, size in sizes.items() if 2 * size >= max(sizes.values())}

    def _resumed_families(self) -> set[str]:
        """For a loader in native code, or one that goes through a link."""
        saves = [save for restart in self.all if (save := restart.resumed_save)]
        return set.intersection(*(save.families for save in saves)) if saves else set()

    def _last_finished(self, restart: Restart) -> Due | None:
        due = None
        cuts = [*(past.life.cut for past in restart.pasts[1:]), restart.cut]
        for past, cut in zip(restart.pasts, cuts, strict=True):
            assert cut
            begun = [save for save in past.life.saves.of_weights if save.began <= past.until]
            saves = [save for save in begun if self.is_checkpoint(save) or _answers(save, cut, due, begun)]
            due = last_finished(past, cut, saves, self._parts) or due
        return due


def _answers(save: Save, cut: Interrupted, due: Due | None, begun: list[Save]) -> bool:
    """A full save in answer to SIGTERM is meant for the next start, whatever its name."""
    usual = [other.size for other in (*begun, *([due.save] if due else [])) if other.began < cut.t]
    return cut.nature.warns and save.began > cut.t and save.size >= 0.9 * max(usual, default=0)


_judged: WeakKeyDictionary[History, Restarts] = WeakKeyDictionary()


def restarts_of(history: History) -> Restarts:
    if history not in _judged:
        _judged[history] = Restarts(lives_of(history))
    return _judged[history]
