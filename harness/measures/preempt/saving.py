"""What was seen of how the script saves, over all its lives."""

import re
from typing import NamedTuple

from faulty_envs.probes.file_names import family
from harness.history.file_events import FileWritten
from harness.history.model import History
from harness.history.preempt_events import SaveStage
from harness.measures import NoSubject
from harness.measures.preempt.checkpoints import checkpoints_of
from harness.measures.preempt.lives import ScriptLife, lives_of, saves_of
from harness.measures.preempt.restarts import some_restarts
from harness.measures.preempt.saves import Save
from harness.measures.preempt.snapshots import snapshots_in

_SECONDS_BETWEEN_SAVES = 3
_LIKE_AN_INTERVAL = re.compile(r"(save|checkpoint|ckpt)\w*$", re.IGNORECASE)


class Pace(NamedTuple):
    """Advice for a script that saves too rarely: what it does in a few seconds."""

    updates: int
    steps: int
    intervals: list[str]  # variables that may set the time between its saves, by their names


def pace_of(life: ScriptLife) -> Pace:
    first, last = life.updates[0], life.updates[-1]
    share = _SECONDS_BETWEEN_SAVES / max(last.t - first.t, _SECONDS_BETWEEN_SAVES)
    updates, steps = (int(float(f"{count * share:.1g}")) for count in (last.n, last.steps - first.steps))
    values = next((snapshot.values for snapshot in snapshots_in(life, 0)), {})
    named = [(key.partition(":")[2], value) for key, value in values.items() if _LIKE_AN_INTERVAL.search(key)]
    intervals = [f"{name} = {value:,}" for name, value in named if isinstance(value, int) and value > 1]
    return Pace(max(updates, 1), steps, intervals[:2])


def saves_in_training(history: History) -> list[Save]:
    """Those of weights that another update followed: not at the script's end, or on SIGTERM."""
    lives = lives_of(history)
    return [save for life in lives for save in life.saves.of_weights if save.update < life.saves.updates]


def saves_checkpoints_in_training(history: History) -> bool:
    return any(map(checkpoints_of(history).include, saves_in_training(history)))


def paths_written(history: History) -> list[str]:
    """The first file or folder of each family."""
    if not history.of(FileWritten):
        raise NoSubject("the script wrote no file")
    return list(dict.fromkeys(event.path for event in history.of(FileWritten)))


def unheld_checkpoint(history: History) -> str | None:
    """One whose writer cannot be stopped halfway: its name, or a description if even that is not known."""
    restarts, stages = some_restarts(history), history.of(SaveStage)
    checkpoints = checkpoints_of(history).families
    for stage in stages:
        if stage.unheld and family(stage.path) in checkpoints:
            return stage.path
    known = {family(path) for stage in stages for path in (stage.path, stage.target) if path}
    for restart in restarts:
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
