"""Hooks into the trainer."""

from pathlib import Path
from typing import Any

from harness.trainer.messages import Fragment
from harness.trainer.policy import Weights


class Callbacks:
    """Override what you need. All but the last two run in the thread that called the trainer."""

    #: The trainer, set before any hook runs.
    trainer: Any

    def on_workers_recreated(self, worker_ids: list[int]) -> None:
        """These workers have been replaced, and have yet to sample."""

    def on_worker_failed(self, worker: int, error: str) -> None:
        """A worker or one of its envs crashed, fell silent or gave corrupt data."""

    def on_weights_published(self, weights: Weights) -> None:
        """From now on, workers are given these."""

    def on_weights_sent(self, worker: int) -> None:
        """The weights are on their way to this worker."""

    def on_fragment_learned(self, fragment: Fragment) -> None:
        """Its steps are in the weights that are published next."""

    def on_steps_dropped(self, worker: int, pid: int, steps: int) -> None:
        """That process produced this many transitions that will never be learnt from."""

    def on_checkpoint(self, path: Path) -> None:
        """A checkpoint is whole on disk."""

    def on_batch_loaded(self, steps: int) -> None:
        """Under APPO, this runs in the loader thread."""

    def on_batch_learned(self, steps: int) -> None:
        """Under APPO, this runs in the learner thread."""
