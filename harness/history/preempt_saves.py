"""Group the stages that the probe journals into saves."""

from dataclasses import dataclass, field

from faulty_envs.probes.files.names import family
from harness.history.preempt_events import OptimizerMet, SaveStage, Weighed

# The fewest bytes that a weight can take, in binary and as text.
_BINARY_BYTES, _TEXT_BYTES = 2, 8
# A thread that has rested this long begins a new save.
_REST_SECONDS = 1.0


@dataclass(eq=False)
class Save:
    """The files that the script wrote between two updates, or in one go in the background."""

    update: int  # how many had been made when it began
    background: bool
    parameters: int  # of the largest optimizer
    stages: list[SaveStage] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)  # by the name that each file ends up with
    open_files: set[str] = field(default_factory=set)
    _weights: float = 0.0  # how many its files could hold

    @property
    def began(self) -> float:
        return self.stages[0].t

    @property
    def ended(self) -> float:
        return self.stages[-1].t

    @property
    def holds_weights(self) -> bool:
        """It is large enough to. Half will do, as a script may leave a part of its network out."""
        return self.update > 0 and self._weights >= self.parameters / 2 and bool(self.sizes)

    @property
    def main_file(self) -> str:
        return max(self.sizes, key=self.sizes.__getitem__)

    @property
    def size(self) -> int:
        return sum(self.sizes.values())

    @property
    def families(self) -> set[str]:
        """Of its larger files."""
        return {family(path) for path, size in self.sizes.items() if 4 * size >= self.sizes[self.main_file]}

    def add(self, stage: SaveStage) -> None:
        self.stages.append(stage)
        if stage.operation == "open":
            self.open_files.add(stage.path)
        elif stage.operation == "close":
            self.open_files.discard(stage.path)
            self.sizes[stage.path] = stage.size
            self._weights += stage.size / (_BINARY_BYTES if stage.binary else _TEXT_BYTES)
        elif stage.operation in ("rename", "link"):
            for path in [path for path in self.sizes if f"{path}/".startswith(f"{stage.path}/")]:
                size = self.sizes.pop(path) if stage.operation == "rename" else self.sizes[path]
                self.sizes[stage.target + path.removeprefix(stage.path)] = size

    def has_been_at(self, stage: SaveStage) -> bool:
        return any((own.operation, family(own.path)) == (stage.operation, family(stage.path)) for own in self.stages)


class Saves:
    """Those of one life, as its events come. The first process to make an update is its learner."""

    def __init__(self) -> None:
        self.groups: list[Save] = []
        self.learner: int | None = None
        self.updates = 0
        self._parameters = 0
        self._latest: dict[bool, Save] = {}

    @property
    def of_weights(self) -> list[Save]:
        return [save for save in self.groups if save.holds_weights]

    @property
    def in_background(self) -> bool:
        """Then nothing tells which update a save holds, or that it is over before the next begins."""
        return any(
            save.background and (save.holds_weights or any(stage.target for stage in save.stages))
            for save in self.groups
            if save.update
        )

    def see_optimizer(self, met: OptimizerMet) -> None:
        self.learner = self.learner or met.pid
        self._parameters = max(self._parameters, met.size)

    def see_update(self, update: Weighed) -> None:
        if update.pid == self.learner:
            self.updates = update.n

    def see_stage(self, stage: SaveStage) -> Save:
        background, update = stage.n is None, stage.n or self.updates
        save = self._latest.get(background)
        if save is None or (save.update != update and (not background or not save.update or _is_anew(save, stage))):
            save = self._latest[background] = Save(update, background, self._parameters)
            self.groups.append(save)
        save.add(stage)
        return save


def _is_anew(save: Save, stage: SaveStage) -> bool:
    can_begin = stage.operation in ("open", "mkdir") and not save.open_files
    was_committed = save.stages[-1].target and stage.site == save.stages[0].site
    return can_begin and bool(stage.idle > _REST_SECONDS or was_committed or save.has_been_at(stage))
