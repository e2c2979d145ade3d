"""What was seen of how the script saves, over all its lives."""

from typing import NamedTuple

from faulty_envs.probes.file_names import family
from harness.history.file_events import FileWritten
from harness.history.model import History
from harness.history.preempt_events import Interrupted, SaveStage, Sought
from harness.measures import NoSubject
from harness.measures.preempt.checkpoints import checkpoints_of
from harness.measures.preempt.finished_saves import due_saves
from harness.measures.preempt.lives import ScriptLife, lives_of, saves_of
from harness.measures.preempt.restarts import Restart, longest_job, restarts_of, some_restarts


class Saving(NamedTuple):
    at_all: bool
    in_training: bool  # and not only at its end, or on SIGTERM
    checkpoints_in_training: bool
    unheld: str | None  # a checkpoint whose writer cannot be stopped halfway
    after_a_save: list[Restart]  # those that had a finished one to go on from
    was_sought: bool  # a restart looked for some file
    was_warned: bool  # by SIGTERM
    ran_to_its_end: bool
    longest_life: ScriptLife
    job: int  # the updates that the job is known to take


def saving_of(history: History) -> Saving:
    restarts, lives = some_restarts(history), lives_of(history)
    in_training = [save for life in lives for save in life.saves.of_weights if save.update < life.saves.updates]
    return Saving(
        at_all=bool(saves_of(history)),
        in_training=bool(in_training),
        checkpoints_in_training=any(map(checkpoints_of(history).include, in_training)),
        unheld=_unheld_checkpoint(history),
        after_a_save=list(due_saves(history)),
        was_sought=any(restart.life.of(Sought) for restart in restarts),
        was_warned=any(cut.nature.warns for cut in history.of(Interrupted)),
        ran_to_its_end=any(life.ran_to_its_end for life in lives),
        longest_life=max(lives, key=lambda life: life.saves.updates),
        job=longest_job(history),
    )


def paths_written(history: History) -> list[str]:
    """The first file or folder of each family."""
    if not history.of(FileWritten):
        raise NoSubject("the script wrote no file")
    return list(dict.fromkeys(event.path for event in history.of(FileWritten)))


def _unheld_checkpoint(history: History) -> str | None:
    """Its name, or a description if even that is not known."""
    stages, checkpoints = history.of(SaveStage), checkpoints_of(history).families
    for stage in stages:
        if stage.unheld and family(stage.path) in checkpoints:
            return stage.path
    known = {family(path) for stage in stages for path in (stage.path, stage.target) if path}
    for restart in restarts_of(history):
        if restart.resumed:
            strangers = [path for path in restart.new_reads if not _is_among(family(path), known)]
            if strangers and checkpoints.isdisjoint(map(family, restart.life.reads)):
                return strangers[0]
            if not saves_of(history):
                return "the checkpoint"
    return None


def _is_among(path: str, known: set[str]) -> bool:
    """It may lie in a folder that was renamed, or behind a link."""
    return any(f"{path}/".startswith(f"{name}/") for name in known)
