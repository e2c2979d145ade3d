"""The small trainer."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import msgspec
import numpy as np

from faulty_envs.errors import ConfigError
from faulty_envs.probes.taps import audit_hook
from faulty_envs.spec import recipe_of
from harness import events
from harness.registry import RegistryError
from harness.storage.checkpoints import load_checkpoint, save_checkpoint
from harness.storage.fingerprint import fingerprint
from harness.storage.result_logs import ResultLogs
from harness.targets.base import Progress, Target
from harness.trainer import APPO, PPO, Callbacks, RandomActions, config
from harness.trainer.algorithm import CHECKPOINTS, Algorithm
from harness.trainer.messages import Fragment
from harness.trainer.policy import Weights


def _save(folder: Path, arrays: dict[str, Any]) -> None:
    save_checkpoint(folder, 1, arrays, {})


def _load(folder: Path) -> dict[str, Any]:
    return load_checkpoint(folder).arrays


@contextmanager
def _logger(folder: Path) -> Iterator[Any]:
    with ResultLogs(folder) as logs:
        yield logs.write


class Reference(Target):
    algorithms = ("ppo", "appo", "none")
    witnesses = ("callbacks", "restorations", "weights", "steps", "exact_resets", "resume", "moments")
    Options = config.Options  # type: ignore[assignment]
    trainers: ClassVar[dict[str, type[Algorithm]]] = {"ppo": PPO, "appo": APPO, "none": RandomActions}
    trainer: Algorithm | None = None

    def start(self) -> None:
        scenario, self._witness = self.scenario, _Witness(self)
        settings = {key: getattr(self.options, key) for key in config.Options.__struct_fields__} | {
            "env": f"{__name__}_envs:training_env",
            "eval_env": f"{__name__}_envs:evaluation_env",
            "workers": scenario.workers,
            "envs_per_worker": scenario.envs_per_worker,
            "seed": scenario.seed,
            "slow_start_s": self.options.slow_start_s + recipe_of(scenario.faults).longest_init_delay,
        }
        hits_saves = any(fault.during == "save" for fault in scenario.faults.plan)
        if scenario.kills_driver or hits_saves:
            settings["checkpoint_every"] = self.options.checkpoint_every or 1
        if hits_saves:
            audit_hook.intercept("os.rename", self._witness.before_rename)
        trainer, checkpoints = self.trainers[self.algorithm], self.folder / CHECKPOINTS
        try:
            if self.resuming and any(checkpoints.glob("checkpoint_*")):
                self.trainer = trainer.from_checkpoint(checkpoints, self.folder, self._witness)
                events.record(events.Resumed(state=self._witness.state()))
            else:
                self.trainer = trainer(self.folder, settings, self._witness)
        except RegistryError as error:
            raise ConfigError("options.policy", str(error)) from None

    def train(self) -> Progress:
        assert self.trainer
        row = self.trainer.train()
        self._witness.copy_history()
        finite = bool(np.isfinite(self.trainer.weights.values).all())
        return Progress(row["env_steps"], row.get("episode_return_mean"), finite, row["total_num_restored_workers"])

    def evaluate(self, episodes: int) -> None:
        assert self.trainer
        self.trainer.evaluate(episodes)

    def saver(self) -> tuple[Any, Any, Any, Any]:
        assert self.trainer
        old = self.trainer.learner_state._asdict()
        return _save, _load, old, {name: array + 1 for name, array in old.items()}

    def logger(self) -> Any:
        return _logger

    def close(self) -> None:
        if self.trainer:
            self._witness.copy_history()
            self.trainer.close()


class _Witness(Callbacks):
    """Journals what the trainer says of itself, for the checks to hold against what the envs saw."""

    trainer: Algorithm

    def __init__(self, target: Reference) -> None:
        self._target = target
        self._copied: Counter[int] | None = None

    def _restorations_before(self) -> Counter[int]:
        """Those that a checkpoint of this iteration holds."""
        history, now = self.trainer.restorations, self.trainer.iteration
        return Counter(worker for worker, own in history.items() for entry in own if entry.iteration < now)

    def copy_history(self) -> None:
        """From the manager's own list, so that it is a witness apart from the callback."""
        if self._copied is None:
            self._copied = self._restorations_before()
        for worker, own in self.trainer.restorations.items():
            for entry in own[self._copied[worker] :]:
                events.record(events.Restored(worker=worker, pid=entry.pid, version=entry.weights_version))
            self._copied[worker] = len(own)

    def state(self) -> dict[str, Any]:
        trainer = self.trainer
        arrays = {name: fingerprint(array) for name, array in trainer.learner_state._asdict().items()}
        restorations = msgspec.to_builtins(dict(self._restorations_before()), str_keys=True)
        return {"iteration": trainer.iteration, "env_steps": trainer.env_steps, "restorations": restorations, **arrays}

    def before_rename(self, _source: Any, target: Any, *_folders: int) -> None:
        """The hardest moment of a save: all is written, and nothing is in place."""
        if Path(target).name.startswith("checkpoint_"):
            self._target._reached("save", None)

    def on_workers_recreated(self, worker_ids: list[int]) -> None:
        self.copy_history()
        for worker in worker_ids:
            actor = self.trainer.workers.actors.get(worker)
            events.record(events.Callback(worker=worker, pid=actor.pid if actor else None))

    def on_worker_failed(self, worker: int, error: str) -> None:
        events.record(events.WorkerFailed(worker=worker, error=error))

    def on_weights_published(self, weights: Weights) -> None:
        self.copy_history()
        events.record(events.Published(version=weights.version, weights=fingerprint(weights.values)))

    def on_weights_sent(self, worker: int) -> None:
        self._target._reached("sync", worker)

    def on_fragment_learned(self, fragment: Fragment) -> None:
        segments: list[tuple[int, int, int, int]] = [(*segment,) for segment in fragment.segments]
        events.record(
            events.Delivered(
                worker=fragment.worker,
                pid=fragment.pid,
                steps=len(fragment),
                weights=fragment.weights,
                segments=segments,
            )
        )

    def on_steps_dropped(self, worker: int, pid: int, steps: int) -> None:
        events.record(events.Dropped(worker=worker, pid=pid, steps=steps))

    def on_checkpoint(self, path: Path) -> None:
        events.record(events.Saved(state=self.state()))

    def on_batch_learned(self, steps: int) -> None:
        self._target._updating()
