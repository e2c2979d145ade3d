"""Restarts whose weights are not all those of one update, or are older than the last finished save."""

from pathlib import PurePosixPath

from faulty_envs.probes.file_names import family
from harness.history.file_events import FileWritten
from harness.history.model import History
from harness.history.preempt_events import Sought
from harness.measures import measure
from harness.measures.preempt.checkpoints import checkpoints_of, families_read
from harness.measures.preempt.finished_saves import Due, due_saves
from harness.measures.preempt.lives import lives_of, saves_of
from harness.measures.preempt.losses import Loss
from harness.measures.preempt.references import moved_references
from harness.measures.preempt.restarts import Restart, restarts_of
from harness.measures.preempt.starts import SaveLost, failed_start, later_crashes
from harness.system.words import counted

_NAMES_SHOWN = 6


class Mixed(Loss):
    strays: list[str]

    def __str__(self) -> str:
        count = f"{len(self.strays)} of {counted(len(self.restart.life.tensors), 'tensor')}"
        return f"{count} are not those of update {self.restart.inherited:,}, as the rest are: {_some_of(self.strays)}"

    @property
    def details(self) -> list[str]:
        return [f"all:    {', '.join(self.strays)}"] if len(self.strays) > _NAMES_SHOWN else []


class ReferenceMoved(Loss):
    names: list[str]
    watched: int  # updates

    def __str__(self) -> str:
        return f"a network that never moves in training has become a copy of the trained one: {_some_of(self.names)}"

    @property
    def details(self) -> list[str]:
        return [f"seen:   it stood still within every life, for up to {counted(self.watched, 'update')}"]


class WentBack(SaveLost):
    def __str__(self) -> str:
        update, saved = self.restart.inherited, self.due.began_at
        lost = counted(self.restart.reached - update, "update")
        return f"it went back to update {update:,}, though a save had finished at {saved:,}: {lost} lost"


class FromScratch(SaveLost):
    def __str__(self) -> str:
        assert self.restart.origin
        is_unknown = self.restart.origin.strays
        weights = "none of its weights are those of any update" if is_unknown else "it has its first weights"
        return f"it starts from scratch: {weights}, and {counted(self.restart.reached, 'update')} are lost"


class NeverLoads(FromScratch):
    """No start read any save."""


class SavesLater(FromScratch):
    """Its checkpoint may be a file that it had not come to write."""

    sought: str

    def __str__(self) -> str:
        advice = "if it saves that less often, raise --seconds (budget.seconds)"
        return f"{super().__str__()}; it looked for {self.sought}, which it had not written yet; {advice}"

    @property
    def is_certain(self) -> bool:
        return False


@measure
def weight_losses(history: History) -> list[Loss]:
    return [loss for restart in restarts_of(history) if (loss := _loss(history, restart))]


def resume_losses(history: History) -> list[Loss]:
    """Also the later crash of a restart that had the right weights."""
    lost = {loss.restart for loss in weight_losses(history)}
    return weight_losses(history) + [crash for crash in later_crashes(history) if crash.restart not in lost]


def _loss(history: History, restart: Restart) -> Loss | None:
    origin, due, lives = restart.resumed, due_saves(history).get(restart), lives_of(history)
    if origin and origin.strays:
        return Mixed(restart, origin.strays)
    if origin and (names := moved_references(restart.life, restart.first, lives)):
        return ReferenceMoved(restart, names, watched=max(life.saves.updates for life in lives))
    if due is None:
        return None
    if restart.origin is None:
        return failed_start(history, restart, due)
    if origin is None:
        return _from_scratch(history, restart, due)
    return WentBack(restart, due) if origin.update < due.update or _took_an_older_file(restart, due) else None


def _took_an_older_file(restart: Restart, due: Due) -> bool:
    """Nothing says exactly which update a save in the background holds, but a start shows which save it reads."""
    origin = restart.resumed
    if origin is None or not due.save.background:
        return False
    opened = {*restart.life.reads, *(sought.path for sought in restart.life.of(Sought))}
    read = [save for save in origin.past.life.saves.of_weights if save.large_files & opened]
    if not read or due.save.large_files & opened:
        return False
    return read[-1].began < due.save.began and origin.n <= read[-1].update


def _from_scratch(history: History, restart: Restart, due: Due) -> Loss:
    if checkpoints_of(history).families:
        return FromScratch(restart, due)
    missing = _sought_in_vain(history)
    if missing and not any(life.ran_to_its_end for life in lives_of(history)):
        return SavesLater(restart, due, missing[0])
    return NeverLoads(restart, due)


def _sought_in_vain(history: History) -> list[str]:
    """What a restart looked for, and no life has read or written. Making a folder answers a look, but no listing."""
    written = [event.path for event in history.of(FileWritten)]
    saved = [path for save in saves_of(history) for path in save.sizes]
    used = {*map(family, written), *map(family, saved), *families_read(history)}
    files = {name for name in used if not name.endswith("/")}
    sought = [each for restart in restarts_of(history) for each in restart.life.of(Sought)]
    return [each.path for each in sought if not _holds_any(family(each.path), files if each.listed else used)]


def _holds_any(path: str, names: set[str]) -> bool:
    return any(PurePosixPath(name).is_relative_to(path) for name in names)


def _some_of(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
