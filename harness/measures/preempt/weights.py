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
from harness.measures.preempt.ranks import for_each_rank, ranks_apart
from harness.measures.preempt.references import moved_references
from harness.measures.preempt.restarts import Restart, restarts_of
from harness.measures.preempt.starts import failed_start, later_crashes, saved_and_read
from harness.system.words import counted

_NAMES_SHOWN = 6


@measure
def weight_losses(history: History) -> list[Loss]:
    return _losses_of_each_rank(history) + ranks_apart(history)


@for_each_rank
def _losses_of_each_rank(history: History) -> list[Loss]:
    return [loss for restart in restarts_of(history) if (loss := _loss(history, restart))]


def resume_losses(history: History) -> list[Loss]:
    """Also the later crash of a restart that had the right weights."""
    lost = {loss.restart.life.number for loss in weight_losses(history)}
    return weight_losses(history) + [each for each in later_crashes(history) if each.restart.life.number not in lost]


def _loss(history: History, restart: Restart) -> Loss | None:
    origin, due, lives = restart.resumed, due_saves(history).get(restart), lives_of(history)
    if origin and origin.strays:
        return _mixed(restart, origin.strays)
    if origin and (names := moved_references(restart.life, restart.first, lives)):
        return _reference_moved(restart, names, watched=max(life.saves.updates for life in lives))
    if due is None:
        return None
    if restart.origin is None:
        return failed_start(history, restart, due)
    if origin is None:
        return _from_scratch(history, restart, due)
    if origin.update >= due.update and not _took_an_older_file(restart, due):
        return None
    lost = counted(restart.reached - origin.update, "update")
    what = f"it went back to update {origin.update:,}, though a save had finished at {due.began_at:,}: {lost} lost"
    return Loss(restart, what, saved_and_read(restart, due))


def _mixed(restart: Restart, strays: list[str]) -> Loss:
    count = f"{len(strays)} of {counted(len(restart.life.tensors), 'tensor')}"
    what = f"{count} are not those of update {restart.inherited:,}, as the rest are: {_some_of(strays)}"
    details = [f"all:    {', '.join(strays)}"] if len(strays) > _NAMES_SHOWN else []
    return Loss(restart, what, details, "save and load these too, in one save with the rest")


def _reference_moved(restart: Restart, names: list[str], watched: int) -> Loss:
    what = f"a network that never moves in training has become a copy of the trained one: {_some_of(names)}"
    seen = f"seen:   it stood still within every life, for up to {counted(watched, 'update')}"
    advice = "each resume moves your reference; copy it before the checkpoint is loaded, or save and load it"
    return Loss(restart, what, [seen], advice)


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
    assert restart.origin
    weights = "none of its weights are those of any update" if restart.origin.strays else "it has its first weights"
    what = f"it starts from scratch: {weights}, and {counted(restart.reached, 'update')} are lost"
    details = saved_and_read(restart, due)
    if checkpoints_of(history).families:
        return Loss(restart, what, details)
    # No start read any save. But its checkpoint may be a file that it had not come to write.
    missing = _sought_in_vain(history)
    if missing and not any(life.ran_to_its_end for life in lives_of(history)):
        doubt = f"it looked for {missing[0]}, which it had not written yet"
        remedy = "if it saves that less often, raise --seconds (budget.seconds)"
        return Loss(restart, f"{what}; {doubt}; {remedy}", details, is_certain=False)
    return Loss(restart, what, details, "load the save at the start; if that takes a flag, give --resume-command")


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
