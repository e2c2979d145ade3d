"""Which saves had finished when a life was interrupted, and how new the weights in them must be."""

from typing import NamedTuple

from faulty_envs.probes.file_names import family
from harness.history.model import History
from harness.history.preempt_events import Interrupted, StateTaken
from harness.measures import measure, tolerances
from harness.measures.preempt.checkpoints import checkpoints_of, families_read
from harness.measures.preempt.lives import ScriptLife, lives_of
from harness.measures.preempt.origins import Past
from harness.measures.preempt.restarts import Restart, restarts_of
from harness.measures.preempt.saves import Save


class Due(NamedTuple):
    """The last finished save."""

    save: Save
    update: int  # it holds none older, counted over all lives
    began_at: int  # the update at which its first stage came


@measure
def due_saves(history: History) -> dict[Restart, Due]:
    """For each restart before which a checkpoint had been finished."""
    checkpoints, read = checkpoints_of(history), families_read(history)
    parts = {life: _parts_of_checkpoints(life, read) for life in lives_of(history)}
    dues: dict[Restart, Due] = {}
    for restart in restarts_of(history):
        for past, cut in zip(restart.pasts, restart.cuts, strict=True):
            if restart in dues and past.base < dues[restart].update:
                del dues[restart]  # that life had lost it already, and answers for that
            begun = past.saves
            known = [*begun, dues[restart].save] if restart in dues else begun
            usual_size = max((save.size for save in known if save.began < cut.t), default=0)
            saves = [save for save in begun if checkpoints.include(save) or _answers_sigterm(save, cut, usual_size)]
            if due := _last_finished(past, cut, saves, parts):
                dues[restart] = due
    return dues


def _answers_sigterm(save: Save, cut: Interrupted, usual_size: int) -> bool:
    """Such a save is meant for the next start, whatever its name, if it is a full one."""
    return cut.nature.warns and save.began > cut.t and save.size >= tolerances.FULL_SAVE_SHARE * usual_size


def _last_finished(past: Past, cut: Interrupted, saves: list[Save], parts: dict[ScriptLife, list[Save]]) -> Due | None:
    """Of `saves`, which had begun. `parts` are those that `_parts_of_checkpoints` gives for each life."""
    life, dues = past.life, {}
    # In the learner's thread the newest is the last. One in the background may end after it, and be older.
    for save in reversed(saves):
        if save.background not in dues and _is_finished(save, life, cut, saves, parts):
            held = _oldest_update_in(save, life) if save.background else save.update
            dues[save.background] = Due(save, past.base + held, past.base + save.update)
    return max(dues.values(), key=lambda due: due.update, default=None)


def _is_finished(
    save: Save, life: ScriptLife, cut: Interrupted, saves: list[Save], parts: dict[ScriptLife, list[Save]]
) -> bool:
    """The learner and a thread may share the work, as when one writes a file and the other moves it into place."""
    if not life.is_over(save, cut):
        return False
    others = [part for part in parts[life] if part.background != save.background]
    # This life may have been cut off before the other's first turn.
    is_always_shared = any(
        part.background != save.background and not part.holds_weights for each in parts.values() for part in each
    )
    has_a_successor = any(later.background == save.background and later.began > save.began for later in saves)
    was_seen_through = life.has_exited and not cut.copied and save.began > cut.t
    if not (others or is_always_shared) or has_a_successor or was_seen_through:
        return True
    since = [part for part in others if save.began < part.began <= life.left_at(cut)]
    return bool(since) and life.is_over(since[-1], cut)


def _parts_of_checkpoints(life: ScriptLife, read: set[str]) -> list[Save]:
    """All that write a file of a family that a start reads, or that move one which holds weights."""
    written = {family(path) for save in life.saves.of_weights for path in save.sizes}
    written |= {path[:index] for path in written for index, letter in enumerate(path) if letter == "/"}
    return [
        group
        for group in life.saves.groups
        if group.update
        and (
            not read.isdisjoint(map(family, group.sizes))
            or any(stage.target and family(stage.path) in written for stage in group.stages)
        )
    ]


def _oldest_update_in(save: Save, life: ScriptLife) -> int:
    """Its weights were copied before it began, and may have waited in a queue. But each save has a copy of its own."""
    alike = [other for other in life.saves.of_weights if other.background and other.families == save.families]
    earlier = alike.index(save)
    taken = [each.n for each in life.of(StateTaken) if each.pid == life.saves.learner and each.t <= save.began]
    if len(taken) > earlier:
        return taken[earlier]
    return alike[earlier - 1].update if taken else 1
