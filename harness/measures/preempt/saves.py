"""Group the stages that the probe journals into saves."""

from dataclasses import dataclass, field
from itertools import pairwise
from math import inf

from faulty_envs.probes.file_names import family
from harness.history.events import Event
from harness.history.preempt_events import OptimizerMet, SaveStage, StageDone, Weighed
from harness.measures import tolerances


@dataclass(eq=False)
class Save:
    """The files that the script wrote between two updates, or in one go in the background."""

    update: int  # how many had been made when it began
    background: bool
    parameters: int  # of the largest optimizer
    stages: list[SaveStage] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)  # by the name that each file ends up with
    open_files: set[str] = field(default_factory=set)
    done_at: float = inf  # in the background: when its latest stage took effect
    _weights: float = 0.0  # how many its files could hold

    @property
    def began(self) -> float:
        return self.stages[0].t

    @property
    def ended(self) -> float:
        return self.stages[-1].t

    @property
    def holds_weights(self) -> bool:
        """It is large enough to."""
        has_room = self._weights >= tolerances.SHARE_OF_WEIGHTS_SAVED * self.parameters
        return self.update > 0 and has_room and bool(self.sizes)

    @property
    def main_file(self) -> str:
        return max(self.sizes, key=self.sizes.__getitem__)

    @property
    def size(self) -> int:
        return sum(self.sizes.values())

    @property
    def families(self) -> set[str]:
        return set(map(family, self.large_files))

    @property
    def large_files(self) -> set[str]:
        least = tolerances.LARGE_FILE_WRITTEN * max(self.sizes.values(), default=0)
        return {path for path, size in self.sizes.items() if size >= least}

    @property
    def ending(self) -> tuple[str, int, int]:
        """Its last operation, where that comes from, and how often it came. Old files are not pruned every time."""
        steps = [(stage.operation, stage.site) for stage in self.stages if stage.operation != "remove"]
        return (*steps[-1], steps.count(steps[-1])) if steps else ("remove", 0, 0)

    def add(self, stage: SaveStage, is_unheard_of: bool = False) -> None:
        """`is_unheard_of`: it renames a file that native code has written."""
        self.stages.append(stage)
        self.done_at = inf
        if stage.operation == "open":
            self.open_files.add(stage.path)
        elif stage.operation == "close":
            self.open_files.discard(stage.path)
            self.sizes[stage.path] = stage.size
            each = tolerances.BYTES_PER_BINARY_WEIGHT if stage.binary else tolerances.BYTES_PER_TEXT_WEIGHT
            self._weights += stage.size / each
        elif stage.operation in ("rename", "link"):
            if is_unheard_of:
                self.sizes[stage.path] = stage.size
                self._weights += stage.size / tolerances.BYTES_PER_BINARY_WEIGHT
            for path in [path for path in self.sizes if f"{path}/".startswith(f"{stage.path}/")]:
                size = self.sizes.pop(path) if stage.operation == "rename" else self.sizes[path]
                self.sizes[stage.target + path.removeprefix(stage.path)] = size

    def has_been_at(self, stage: SaveStage) -> bool:
        return any((own.operation, family(own.path)) == (stage.operation, family(stage.path)) for own in self.stages)


class Saves:
    """Those of one life, as its events come. The first process of `rank` to make an update is its learner."""

    def __init__(self, rank: int = 0) -> None:
        self.rank = rank
        self.groups: list[Save] = []
        self.learner: int | None = None
        self.updates = 0
        self._parameters = 0
        self._latest: dict[bool, Save] = {}
        self._names: set[str] = set()  # of the files that were seen to be made
        self._followed_at: dict[Save, float] = {}  # in the background: when the next began
        self._endings: set[tuple[str, int, int]] = set()  # of those
        self._longest_rest = 0.0  # within one of those

    @property
    def of_weights(self) -> list[Save]:
        return [save for save in self.groups if save.holds_weights]

    @property
    def in_background(self) -> bool:
        return any(
            save.background and (save.holds_weights or any(stage.target for stage in save.stages))
            for save in self.groups
            if save.update
        )

    def is_over(self, save: Save, t: float, has_exited: bool = False) -> bool:
        """For one in the background, where no update marks the end. Its later stages count, if they are known."""
        if self._followed_at.get(save, inf) <= t:
            return True
        if save.open_files or save.done_at > t:
            return False
        still = t - save.done_at
        if save.ending in self._endings:
            return has_exited or still >= tolerances.KNOWN_SAVE_SETTLED_SECONDS
        enough = max(tolerances.SAVE_SETTLED_SECONDS, tolerances.SAVE_SETTLED_RESTS * self._longest_rest)
        return (has_exited and not self._endings) or still >= enough

    def under_way(self, t: float, has_exited: bool = False) -> Save | None:
        """In the background, and more than a note."""
        save = next((save for save in reversed(self.groups) if save.background and save.began <= t), None)
        if save is None or not save.update or self.is_over(save, t, has_exited):
            return None
        is_a_note = not save.holds_weights and not any(stage.binary or stage.target for stage in save.stages)
        return None if is_a_note else save

    def see(self, event: Event) -> None:
        match event:
            case OptimizerMet():
                if event.rank == self.rank:  # the same rank is followed in every life, whichever steps first
                    self.learner = self.learner or event.pid
                self._parameters = max(self._parameters, event.size)
            case Weighed() if event.pid == self.learner:
                self.updates = event.n
            case SaveStage():
                self._see_stage(event)
            case StageDone() if (save := self._latest.get(True)) and save.stages[-1].ticket == event.ticket:
                save.done_at = event.t

    def _see_stage(self, stage: SaveStage) -> None:
        background, update = stage.n is None, stage.n or self.updates
        save = self._latest.get(background)
        if save is None or (save.update != update and (not background or not save.update or _is_anew(save, stage))):
            if save and background:
                self._note_end(save, stage.t)
            save = self._latest[background] = Save(update, background, self._parameters)
            self.groups.append(save)
        is_unheard_of = stage.operation == "rename" and bool(stage.size) and stage.path not in self._names
        save.add(stage, is_unheard_of)
        if stage.operation in ("close", "rename", "link"):
            self._names.add(stage.target or stage.path)

    def _note_end(self, save: Save, t: float) -> None:
        self._followed_at[save] = t
        if save.update:
            self._endings.add(save.ending)
            rests = [later.t - earlier.t for earlier, later in pairwise(save.stages)]
            self._longest_rest = max([self._longest_rest, *rests])


def _is_anew(save: Save, stage: SaveStage) -> bool:
    # A thread may do nothing but move what the learner has written.
    can_begin = stage.operation in ("open", "mkdir", save.stages[0].operation) and not save.open_files
    was_committed = save.stages[-1].target and stage.site == save.stages[0].site
    # A slow save may rest between its weights and the file that points to them.
    may_go_on = save.holds_weights and all(own.site != stage.site for own in save.stages)
    has_rested = stage.idle > tolerances.SAVER_REST_SECONDS and not may_go_on
    return can_begin and bool(has_rested or was_committed or save.has_been_at(stage))
