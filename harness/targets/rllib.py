"""RLlib's PPO and APPO, on a private cluster. Ray reads its settings as it is imported, so that happens late."""

import shutil
import time
from contextlib import ExitStack
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from faulty_envs.spec import Chance, Count, Positive, Seconds
from harness.private_ray import private_cluster, use_environment
from harness.targets.base import Progress, Target


class RLlib(Target):
    algorithms = ("ppo", "appo")
    witnesses = ("callbacks", "weights")

    class Options(Target.Options, frozen=True):
        """The small trainer's names where both have the setting."""

        defaults: Literal["cartpole", "rllib"] = "cartpole"  # what is left out suits CartPole, or is RLlib's own
        lr: Annotated[float, Meta(ge=0)] | None = None
        gamma: Chance | None = None
        epochs: Positive | None = None
        fragment_length: Positive | None = None
        train_batch_size: Positive | None = None
        restart_failed_workers: bool = True
        restart_failed_sub_environments: bool = False
        worker_timeout_s: Seconds = 60.0
        max_restarts: Count = 1000
        delay_between_env_runner_restarts_s: Seconds = 0.0
        saver: Literal["module", "tune"] = "module"  # for saves_atomically: a checkpoint, or Tune's state while held
        config: dict[str, Any] = field(default_factory=dict)  # any other key of AlgorithmConfig

    def start(self) -> None:
        self._cleanup = ExitStack()
        cluster = self._cleanup.enter_context(private_cluster(num_cpus=self.scenario.workers + 2))
        self._cleanup.enter_context(use_environment(cluster.environment))
        import ray

        from harness.targets import rllib_parts

        self._parts = rllib_parts
        config = rllib_parts.configure(self.scenario, self.algorithm, self.options)
        ray.init(cluster.address)
        self._cleanup.callback(ray.shutdown)
        self.trainer = config.build_algo()
        self._cleanup.callback(self.trainer.stop)
        self._cleanup.callback(shutil.copytree, self.trainer.logdir, self.folder, dirs_exist_ok=True)
        self._steps = 0
        rllib_parts.publish(self.trainer)

    def train(self) -> Progress:
        sampling = self.trainer.train().get("env_runners", {})  # an iteration may have no new steps
        self._steps = max(self._steps, int(sampling.get("num_env_steps_sampled_lifetime", 0)))
        mean = sampling.get("episode_return_mean")
        return Progress(
            self._steps,
            None if mean is None else mean / self.scenario.num_agents,
            self._parts.publish(self.trainer),
            self.trainer.env_runner_group.num_remote_worker_restarts(),
        )

    def evaluate(self, episodes: int) -> None:
        if episodes == self.scenario.expect.reset_budget:
            self.trainer.evaluate()
        else:  # RLlib's own loop is several times slower, and takes one fixed count
            self._parts.play(self.trainer, episodes, self.scenario.seed + self._steps)

    def saver(self) -> tuple[Any, Any, Any, Any]:
        if self.options.saver == "module":
            return self._parts.saver(self.trainer)
        from harness.targets.rllib_tune import load_state, save_state

        self._save_checks = ("held", "retry")
        return save_state, load_state, {"trials": 1}, {"trials": 2}

    def logger(self) -> Any:
        """`train()` writes no logs of its own: Tune does."""
        from harness.targets.rllib_tune import logger

        return logger

    def close(self) -> None:
        self._cleanup.close()

    def _await_restarts(self) -> None:
        while self._parts.is_restarting(self.trainer):
            time.sleep(0.05)
