"""Which saves had finished when a life was interrupted, and how new the weights in them must be."""

from typing import NamedTuple

from faulty_envs.probes.files.names import family
from harness.checks.preempt.origins import Past
from harness.history.preempt_events import Interrupted, StateTaken
from harness.history.preempt_lives import ScriptLife
from harness.history.preempt_saves import Save


class Due(NamedTuple):
    """The last finished save."""

    save: Save
    update: int  # it holds none older, counted over all lives
    began_at: int  # the update at which its first stage came


def last_finished(past: Past, cut: Interrupted, saves: list[Save], read: set[str]) -> Due | None:
    """Of `saves`, which had begun. `read` are the families of the files that a start reads."""
    life, dues = past.life, {}
    parts = _parts_of_checkpoints(life, read) if any(group.background for group in life.saves.groups) else []
    # In the learner's thread the newest is the last. One in the background may end after it, and be older.
    for save in reversed(saves):
        if save.background not in dues and _is_finished(save, life, cut, saves, parts):
            held = _oldest_update_in(save, life) if save.background else save.update
            dues[save.background] = Due(save, past.base + held, past.base + save.update)
    return max(dues.values(), key=lambda due: due.update, default=None)


def _is_finished(save: Save, life: ScriptLife, cut: Interrupted, saves: list[Save], parts: list[Save]) -> bool:
    """The learner and a thread may share the work, as when one writes a file and the other moves it into place."""
    if not life.is_over(save, cut):
        return False
    others = [part for part in parts if part.background != save.background]
    has_a_successor = any(later.background == save.background and later.began > save.began for later in saves)
    if not others or has_a_successor or (life.has_exited and not cut.copied and save.began > cut.t):
        return True
    since = [part for part in others if save.began < part.began <= life.left_at(cut)]
    return bool(since) and life.is_over(since[-1], cut)


def _parts_of_checkpoints(life: ScriptLife, read: set[str]) -> list[Save]:
    """All that write a file which a start reads, or that move one which holds weights."""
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
