"""What the algorithms share: workers, counters, evaluation, logs and checkpoints."""

import os
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, TypeVar

import msgspec
import numpy as np

from faulty_envs.convert import convert
from harness.registry import default_registry
from harness.storage.checkpoints import Checkpoint, CheckpointError, load_checkpoint, save_checkpoint
from harness.storage.result_logs import ResultLogs
from harness.trainer.actor import warm_context
from harness.trainer.actor_manager import ActorManager, Lost, Restoration
from harness.trainer.batches import LearnerState, Learnt
from harness.trainer.callbacks import Callbacks
from harness.trainer.config import Config
from harness.trainer.messages import Fragment, Played, PlayEpisode
from harness.trainer.policy import Layout, Weights
from harness.trainer.roster import State

A = TypeVar("A", bound="Algorithm")
PathLike = str | os.PathLike[str]
CHECKPOINTS = "checkpoints"


class Algorithm:
    """Starts its workers at once. Logs and checkpoints go to `folder`. After an error, it can only be closed."""

    name: ClassVar[str]
    _manager = ActorManager
    _learns: ClassVar[bool] = True

    def __init__(
        self,
        folder: PathLike,
        config: Mapping[str, Any] | None = None,
        callbacks: Callbacks | None = None,
        *,
        _checkpoint: Checkpoint | None = None,
    ) -> None:
        self.config, self.folder = convert(config or {}, Config), Path(folder).absolute()
        self.iteration = self.env_steps = self._version = self._evaluations = 0
        self._recent_returns: deque[float] = deque(maxlen=20)
        self._unlearned: list[Fragment] = []
        self._error: BaseException | None = None
        self._callbacks = callbacks or Callbacks()
        self._callbacks.trainer = self
        names = {self.config.env, self.config.eval_env or self.config.env}
        for name in names:
            default_registry().env(name)  # an unknown one is refused here, and not by every worker in turn
        # Only our own modules go into the fork server: another might start threads there.
        context = warm_context(self.config, [n.partition(":")[0] for n in names if n.startswith("harness.")])
        self._logs = ResultLogs(self.folder)
        self.workers = self._manager(self.config, context, self._callbacks, lambda: (self.iteration, self._version))
        try:
            with self._logging_errors():
                self._start(_checkpoint)
        except BaseException:
            self.close()
            raise

    @classmethod
    def from_checkpoint(cls: type[A], path: PathLike | None, folder: PathLike, callbacks: Callbacks | None = None) -> A:
        """Go on from a checkpoint, or from the newest whole one in a folder of them. The logs are appended to."""
        checkpoint = load_checkpoint(path)
        if (saved_by := checkpoint.state.get("algorithm")) != cls.name:
            raise CheckpointError(f"cannot restore {cls.name} from {checkpoint.path}: it was saved by {saved_by}")
        return cls(folder, checkpoint.state["config"], callbacks, _checkpoint=checkpoint)

    @property
    def restorations(self) -> dict[int, list[Restoration]]:
        """Each worker's replacements, oldest first."""
        return self.workers.restorations

    @property
    def total_num_restored_workers(self) -> int:
        return sum(map(len, self.restorations.values()))

    @property
    def weights(self) -> Weights:
        return Weights(self._layout, self._version, self.learner_state.weights)

    def train(self) -> dict[str, Any]:
        """Learn from one batch. Returns the row that it logged."""
        with self._logging_errors():
            started, update = time.perf_counter(), self._next_update()
            for fragment in update.fragments:
                self._unlearned.remove(fragment)
                self.env_steps += fragment.env_steps
                self._recent_returns += fragment.episode_returns
                self._callbacks.on_fragment_learned(fragment)
            self.learner_state, self._version, self.iteration = update.state, self._version + 1, self.iteration + 1
            self._callbacks.on_weights_published(self.weights)
            row = {
                "training_iteration": self.iteration,
                "env_steps": self.env_steps,
                "total_num_restored_workers": self.total_num_restored_workers,
                "seconds": time.perf_counter() - started,
                **update.losses,
                **({"episode_return_mean": fmean(self._recent_returns)} if self._recent_returns else {}),
            }
            self._logs.write(row, self.env_steps)
            if self.config.checkpoint_every and self.iteration % self.config.checkpoint_every == 0:
                self.save()
            return row

    def evaluate(self, episodes: int) -> list[list[float]]:
        """Greedy returns by episode and agent, in exactly `episodes` resets. A crashed one is left out."""
        with self._logging_errors():
            self._evaluations += 1
            seeds = np.random.default_rng((self.config.seed, self._evaluations)).integers(2**31, size=episodes)
            waiting, open_episodes, returns = [PlayEpisode(self.weights, int(seed)) for seed in seeds], episodes, []
            while open_episodes:
                for worker in self.workers.idle()[: len(waiting)]:
                    self.workers.play(worker, waiting.pop())
                match self._poll():
                    case Lost(request, begun=False):
                        waiting.append(request)
                    case Lost():
                        open_episodes -= 1
                    case Played(by_agent):
                        open_episodes -= 1
                        returns.append(by_agent)
            return returns

    def save(self) -> Path:
        state = {
            "algorithm": self.name,
            "config": msgspec.to_builtins(self.config),
            "iteration": self.iteration,
            "env_steps": self.env_steps,
            "weights_version": self._version,
            "restorations": {str(w): [r._asdict() for r in own] for w, own in self.restorations.items()},
        }
        path = save_checkpoint(self.folder / CHECKPOINTS, self.iteration, self.learner_state._asdict(), state)
        self._callbacks.on_checkpoint(path)
        return path

    def close(self) -> None:
        self._error = self._error or RuntimeError("the trainer is closed")
        try:
            self.workers.close()
            while self._unlearned:
                fragment = self._unlearned.pop()
                self._callbacks.on_steps_dropped(fragment.worker, fragment.pid, len(fragment))
        finally:
            self._logs.close()

    def __enter__(self: A) -> A:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _next_update(self) -> Learnt:
        raise NotImplementedError

    def _start(self, checkpoint: Checkpoint | None) -> None:
        if checkpoint:
            self._restore_counters(checkpoint.state)
        if self._learns:
            import_module("harness.trainer.learner")  # while the fork server does its own imports
        while not self.workers.spaces or self.workers.roster.those(State.BOOTING):
            self.workers.poll()
        self._layout = Layout.of(self.config.policy, self.workers.spaces)
        fresh = LearnerState.fresh(self._layout.initial_weights(self.config.seed))
        if checkpoint and checkpoint.arrays["weights"].shape != fresh.weights.shape:
            raise CheckpointError(f"{checkpoint.path}: its weights do not fit this env and policy")
        self.learner_state = self._start_learner(LearnerState(**checkpoint.arrays) if checkpoint else fresh)
        self._callbacks.on_weights_published(self.weights)

    def _restore_counters(self, state: dict[str, Any]) -> None:
        self.iteration, self.env_steps, self._version = state["iteration"], state["env_steps"], state["weights_version"]
        for worker, own in state["restorations"].items():
            self.restorations[int(worker)] += [Restoration(**entry) for entry in own]

    def _start_learner(self, state: LearnerState) -> LearnerState:
        """Returns what the learner then holds."""
        from harness.trainer.learner import Learner

        self._learner: Learner = Learner(self.config, self._layout, state, off_policy=self.name == "appo")
        return self._learner.state()

    def _poll(self) -> Any:
        news = self.workers.poll()
        if isinstance(news, Fragment):
            self._unlearned.append(news)
        return news

    @contextmanager
    def _logging_errors(self) -> Iterator[None]:
        if self._error:
            raise self._error
        try:
            yield
        except Exception as error:
            self._error = error
            self._logs.error(error)
            raise
