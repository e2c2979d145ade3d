"""The files that Ray Tune keeps for an RLlib run, through Tune's own code, and with no cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ray.tune.logger import CSVLoggerCallback, JsonLoggerCallback
from ray.tune.utils.util import _atomic_save, _load_newest_checkpoint


class _Trial:
    """All that Tune's loggers ask of a trial. With no checkpoint, they go on with the files that are there."""

    checkpoint = None

    def __init__(self, folder: Path) -> None:
        self.local_path, self.config = str(folder), dict[str, Any]()

    def init_local_path(self) -> None:
        """The folder exists."""


@contextmanager
def logger(folder: Path) -> Iterator[Callable[[dict[str, float], int], None]]:
    trial: Any = _Trial(folder)
    callbacks = CSVLoggerCallback(), JsonLoggerCallback()

    def write(metrics: dict[str, float], step: int) -> None:
        for callback in callbacks:
            callback.log_trial_result(step, trial, metrics)

    yield write
    for callback in callbacks:
        callback.log_trial_end(trial)


def save_state(path: Path, state: dict[str, int]) -> None:
    """As Tune saves its searcher and callbacks, again and again, during `Tuner.fit()`."""
    _atomic_save(state, str(path.parent), path.name, tmp_file_name="tmp_state")


def load_state(path: Path) -> Any:
    return _load_newest_checkpoint(str(path.parent), path.name)
