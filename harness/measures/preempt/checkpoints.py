"""Which saves are checkpoints: those that a start goes by, and not an export that no start reads."""

from posixpath import basename
from typing import NamedTuple

from faulty_envs.probes.file_names import family
from harness.history.model import History
from harness.measures import measure, tolerances
from harness.measures.preempt.lives import saves_of
from harness.measures.preempt.restarts import restarts_of
from harness.measures.preempt.saves import Save


class Checkpoints(NamedTuple):
    families: set[str]  # of the files that a start goes by; empty if no life read any

    def include(self, save: Save) -> bool:
        # A start should not prefer the best model to the last. Only the name tells that from a start which reads the
        # last model and leaves the best alone: the two write and read alike.
        if all("best" in basename(name).lower() for name in self.families):
            return True
        return not self.families.isdisjoint(map(family, save.sizes))


@measure
def checkpoints_of(history: History) -> Checkpoints:
    return Checkpoints(_large_and_read(history) or _resumed_from(history))


def families_read(history: History) -> set[str]:
    return {family(path) for restart in restarts_of(history) for path in restart.life.reads}


def _large_and_read(history: History) -> set[str]:
    read = families_read(history)
    sizes = {
        family(path): size
        for save in saves_of(history)
        for path, size in save.sizes.items()
        if family(path) in read and size >= tolerances.BYTES_READ_PER_WEIGHT * save.parameters
    }
    return {name for name, size in sizes.items() if size >= tolerances.LARGE_FILE_READ * max(sizes.values())}


def _resumed_from(history: History) -> set[str]:
    """For a loader in native code, or one that goes through a link."""
    saves = [save for restart in restarts_of(history) if (save := restart.resumed_save)]
    return set.intersection(*(save.families for save in saves)) if saves else set()
