"""Stable-Baselines3's vector envs, under its PPO or random actions."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from msgspec import Meta
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from faulty_envs.spec import Positive
from harness import events
from harness.storage.fingerprint import fingerprint
from harness.system.launch import FORKS_SAFELY
from harness.targets.base import Progress
from harness.targets.envs import make_eval_env
from harness.targets.vector import VectorTarget


class SB3(VectorTarget):
    algorithms = ("ppo", "none")
    witnesses = ("resume",)
    envs: Any = None

    class Options(VectorTarget.Options, frozen=True):
        vector: str = "subproc"  # or dummy, or `module:attr`
        lr: Annotated[float, Meta(ge=0)] = 1e-3
        fragment_length: Annotated[int, Meta(ge=2, le=10**6)] = 256
        epochs: Positive = 10

    def start(self) -> None:
        vector = self.chosen("vector", {"subproc": SubprocVecEnv, "dummy": DummyVecEnv})
        method = self.options.start_method
        if FORKS_SAFELY:  # or each worker imports torch for itself
            multiprocessing.set_forkserver_preload(["stable_baselines3", "harness.targets.vector"])
        keywords = {"start_method": method} if method and vector is not DummyVecEnv else {}
        self.envs, self._file = vector(self.env_functions(), **keywords), self.folder / "model.zip"
        if self.resuming and self._file.exists():
            self.model = PPO.load(self._file, self.envs, device="cpu")
            events.record(events.Resumed(state=self._state()))
        else:
            self.model = self._new_model()
        self.model.set_logger(configure(str(self.folder), ["csv", "json"] if self.algorithm == "ppo" else []))
        self._reset_due = True

    def train(self) -> Progress:
        steps = self.options.fragment_length * self.scenario.workers
        if self.algorithm == "ppo":
            self.model.learn(steps, reset_num_timesteps=False)
        else:
            if self._reset_due:
                self._reset_due = False
                self.envs.reset()
            for _ in range(self.options.fragment_length):
                self.envs.step(np.array([self.envs.action_space.sample() for _ in range(self.envs.num_envs)]))
            self.model.num_timesteps += steps
        if self.scenario.kills_driver:
            self.model.save(self._file)
            events.record(events.Saved(state=self._state()))
        finite = bool(np.isfinite(self.model.policy.parameters_to_vector()).all())
        return Progress(self.model.num_timesteps, weights_finite=finite)

    def evaluate(self, episodes: int) -> None:
        envs = DummyVecEnv([make_eval_env])
        envs.seed(self.scenario.seed + self.model.num_timesteps)
        evaluate_policy(self.model, envs, episodes, warn=False)
        envs.close()

    def saver(self) -> tuple[Any, Any, Any, Any]:
        self.model.save(stored := BytesIO())
        without_envs = PPO.load(stored, device="cpu")
        old = without_envs.policy.parameters_to_vector()
        return partial(_save, without_envs), _load, old, old + 1

    def logger(self) -> Any:
        return _logger

    def close(self) -> None:
        if self.envs is not None:
            self.envs.close()

    def _new_model(self) -> PPO:
        options, seed = self.options, self.scenario.seed % 2**31
        policy = "MultiInputPolicy" if hasattr(self.envs.observation_space, "keys") else "MlpPolicy"
        sizes = {"n_steps": options.fragment_length, "batch_size": options.fragment_length, "n_epochs": options.epochs}
        return PPO(policy, self.envs, options.lr, gamma=0.98, gae_lambda=0.9, seed=seed, device="cpu", **sizes)

    def _state(self) -> dict[str, Any]:
        policy = self.model.policy
        moments = [torch.as_tensor(x).numpy() for own in policy.optimizer.state.values() for x in own.values()]
        weights = fingerprint(policy.parameters_to_vector())
        return {"env_steps": self.model.num_timesteps, "weights": weights, "optimizer": fingerprint(*moments)}


@contextmanager
def _logger(folder: Path) -> Iterator[Any]:
    logger = configure(str(folder), ["csv", "json"])

    def write(metrics: dict[str, float], step: int) -> None:
        for name, value in metrics.items():
            logger.record(name, value)
        logger.dump(step)

    yield write
    logger.close()


def _save(model: PPO, path: Path, weights: Any) -> None:
    model.policy.load_from_vector(weights)
    model.save(path)


def _load(path: Path) -> Any:
    return PPO.load(path, device="cpu").policy.parameters_to_vector()
