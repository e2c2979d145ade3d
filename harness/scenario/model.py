"""A scenario: the stack to run, the faults to inject, and what must hold."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from faulty_envs.errors import ConfigError
from faulty_envs.spec import Count, Family, FaultSpec, PlannedFault, Seed

MAX_WORKERS = 256
_CRASHING_CARTPOLES = r"(faulty_envs:)?faulty_envs/CartPoleCrashing-v1|faulty_envs:(MultiAgent)?CartPoleCrashing"
Deadline = Annotated[float, Meta(gt=0, le=10**6)]


class ScenarioError(ValueError):
    """Bad input. The message names the file, the key and the cause."""


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A group of keys."""


class Budget(Section, frozen=True):
    """What a run may spend."""

    env_steps: Annotated[Count, Meta(description="Steps that may reach the learner. 0 skips training.")] = 250_000
    seconds: Annotated[Deadline, Meta(description="For the whole run.")] = 120.0
    heal_seconds: Annotated[Deadline, Meta(description="For every worker to sample once faults stop.")] = 60.0
    fail_seconds: Annotated[Deadline, Meta(description="From the fault to the error, under fails_fast.")] = 15.0
    close_seconds: Annotated[Deadline, Meta(description="For the target to close and exit.")] = 15.0


class Expect(Section, frozen=True):
    """What must hold."""

    outcome: Literal["recovers", "fails_fast"] = "recovers"
    min_return: Annotated[float | None, Meta(description="Left out: learning is not checked.")] = None
    eval_episodes: Annotated[int, Meta(ge=1, le=10_000, description="Episodes behind eval_return.")] = 25
    min_faults: Annotated[
        Count | dict[Family, Count] | None, Meta(description="A total, or by family. Default: 1 of each configured.")
    ] = None
    reset_budget: Annotated[int, Meta(ge=1, le=10_000, description="Evaluate N episodes, in N resets.")] | None = None
    checks: Annotated[tuple[str, ...], Meta(description="Checks that must not be 'not applicable'.")] = ()


class Scenario(Section, frozen=True):
    """An rl-harness scenario."""

    version: Annotated[int, Meta(ge=1, description="The format's version.")] = 1
    name: Annotated[str, Meta(description="Default: the file's name.")] = "scenario"
    tags: Annotated[tuple[str, ...], Meta(description="They become pytest markers.")] = ()
    target: Annotated[str, Meta(description="reference, rllib, sb3, gymnasium, command or module:attr.")] = "reference"
    command: Annotated[tuple[str, ...], Meta(description="The script, for target: command.")] = ()
    algorithm: Annotated[str | None, Meta(description="ppo, appo or none. Default: the target's first.")] = None
    env: Annotated[str, Meta(description="A Gymnasium id, a registered name or module:attr.")] = "CartPole-v1"
    env_config: Annotated[dict[str, Any], Meta(description="Passed to the env's creator.")] = field(
        default_factory=dict
    )
    num_agents: Annotated[int, Meta(ge=1, le=256)] = 1
    workers: Annotated[int, Meta(ge=1, le=MAX_WORKERS)] = 3
    envs_per_worker: Annotated[int, Meta(ge=1, le=1024)] = 1
    seed: Seed = 0
    faults: FaultSpec = field(default_factory=FaultSpec)
    options: Annotated[dict[str, Any], Meta(description="For the target.")] = field(default_factory=dict)
    budget: Budget = field(default_factory=Budget)
    expect: Expect = field(default_factory=Expect)

    def __post_init__(self) -> None:
        if self.version != 1:
            raise ConfigError("version", f"this release reads version 1, not {self.version}; upgrade rl-harness")
        for index, tag in enumerate(self.tags):
            if not re.fullmatch(r"[^\W_][\w.-]*", tag) or tag in ("parametrize", "skipif", "timeout", "usefixtures"):
                raise ConfigError(f"tags[{index}]", f"{tag!r} cannot be a pytest marker; use letters, digits and _")
        if self.target == "command" and not self.command:
            raise ConfigError("command", "target: command needs one; give it here, or after `--`")
        if self.env != self.plain_env and self.env_config:
            raise ConfigError("env_config", f"{self.env} takes its keys from `faults` and `num_agents`; move them")
        if self.expect.min_return is not None and not self.budget.env_steps:
            raise ConfigError("expect.min_return", "cannot be learnt when budget.env_steps is 0")
        for key in ("crash_on_worker_indices", "stall_on_worker_indices"):
            chosen = getattr(self.faults, key)
            if chosen and not any(map(self._has_worker, chosen)):
                raise ConfigError(f"faults.{key}", f"no such worker as {list(chosen)}: {self._numbering()}")
        for index, fault in enumerate(self.faults.plan):
            try:
                self._check_aim(fault)
            except ConfigError as error:
                raise error.under(f"faults.plan[{index}]") from None

    def _has_worker(self, worker: int) -> bool:
        # A script makes as many envs as it likes.
        return worker >= 1 and (worker <= self.workers or self.target == "command")

    def _numbering(self) -> str:
        return "workers count from 1" + ("" if self.target == "command" else f" to {self.workers}")

    def _check_aim(self, fault: PlannedFault) -> None:
        if fault.worker is not None and not self._has_worker(fault.worker) and (fault.worker, fault.at) != (0, "idle"):
            raise ConfigError("worker", f"no such worker as {fault.worker}: {self._numbering()}")
        if fault.sub_env >= self.envs_per_worker:
            raise ConfigError("sub_env", f"sub-envs count from 0 to {self.envs_per_worker - 1}, not {fault.sub_env}")
        if fault.agent >= self.num_agents:
            raise ConfigError("agent", f"agents count from 0 to {self.num_agents - 1}, not {fault.agent}")

    @property
    def plain_env(self) -> str:
        """In a run all faults come from `faults`, so a crashing CartPole stands for the sound one."""
        return "CartPole-v1" if re.fullmatch(_CRASHING_CARTPOLES, self.env) else self.env

    @property
    def kills_driver(self) -> bool:
        return any(fault.worker == 0 for fault in self.faults.plan)


class Job(Struct, frozen=True, kw_only=True):
    """A scenario and where it came from: all that it takes to run it again."""

    scenario: Scenario
    source: str  # the file, for messages
    cwd: str
    import_path: tuple[str, ...] = ()  # where its `module:attr` references are found
    registry: str | None = None  # the folder of an earlier run's registered names, for a replay
