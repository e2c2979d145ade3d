"""A scenario: the stack to run, the faults to inject, and what must hold."""

import re
from functools import lru_cache
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
from msgspec.json import schema
from msgspec.structs import replace

from faulty_envs.errors import ConfigError
from faulty_envs.kinds import PREEMPT_SITES, Family
from faulty_envs.probes.listeners.guard import reach
from faulty_envs.spec import Count, FaultSpec, PlannedFault, Seed

MAX_WORKERS = 256
SCRIPT_TARGET = "command"
#: A script's defaults: whatever envs it makes, and as many steps as it likes.
ANY_ENV, UNLIMITED = "*", 10**15
COMMAND_KEYS = ("command", "resume_command", "other_command")
_CRASHING_CARTPOLES = r"(faulty_envs:)?faulty_envs/CartPoleCrashing-v1|faulty_envs:(MultiAgent)?CartPoleCrashing"
_FUNCTION = r"[\w-]+(\.[\w-]+)*:\w+(\.\w+)*"
Trial = Literal["faults", "preempt", "audit", "compare"]
Deadline = Annotated[float, Meta(gt=0, le=10**6)]


class ScenarioError(ValueError):
    """Bad input. The message names the file, the key and the cause."""


class Unsupported(ScenarioError):
    """A valid scenario that its target cannot run."""

    def __init__(self, source: str, key: str, cause: str) -> None:
        super().__init__(source, key, cause)
        self.source, self.key, self.cause = source, key, cause

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.source, self.key, self.cause)))


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A group of keys."""


class Budget(Section, frozen=True):
    """What a run may spend."""

    env_steps: Annotated[Count, Meta(description="Steps that may reach the learner. 0 skips training.")] = 250_000
    seconds: Annotated[Deadline, Meta(description="For the whole run.")] = 120.0
    updates: Annotated[int, Meta(ge=1, le=10**6, description="For trial: compare. Default: about 100.")] | None = None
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
    allow: Annotated[tuple[str, ...], Meta(description="Checks whose failure is reported, but accepted.")] = ()
    updates: Annotated[Literal["same", "different"], Meta(description="For trial: compare.")] = "same"


class Scenario(Section, frozen=True):
    """An rl-harness scenario."""

    version: Annotated[int, Meta(ge=1, description="The format's version.")] = 1
    name: Annotated[str, Meta(description="Default: the file's name.")] = "scenario"
    tags: Annotated[tuple[str, ...], Meta(description="They become pytest markers.")] = ()
    trial: Annotated[Trial, Meta(description="The question to answer.")] = "faults"
    target: Annotated[str, Meta(description="reference, rllib, sb3, gymnasium, command or module:attr.")] = "reference"
    command: Annotated[tuple[str, ...], Meta(description="The script, for target: command.")] = ()
    resume_command: Annotated[tuple[str, ...], Meta(description="For trial: preempt. Default: the command.")] = ()
    signal: Annotated[Literal["SIGTERM", "SIGUSR1"], Meta(description="For trial: preempt. The warning.")] = "SIGTERM"
    signal_to: Annotated[
        Literal["first", "job"], Meta(description="For trial: preempt. Who is warned: the first process, or all.")
    ] = "first"
    against: Annotated[str, Meta(min_length=1, description="For trial: compare. A commit.")] | None = None
    other_command: Annotated[tuple[str, ...], Meta(description="For trial: compare. The script to compare with.")] = ()
    each_option: Annotated[bool, Meta(description="For trial: compare. Find the options that change nothing.")] = False
    scratch: Annotated[bool, Meta(description="False runs the script in your own folder, with no guard on files.")] = (
        True
    )
    reach: Annotated[tuple[str, ...], Meta(description="What the script may connect to: HOST[:PORT], or all.")] = ()
    twin: Annotated[bool, Meta(description="Run again, with other faults or none, where a check needs it.")] = True
    start_method: Annotated[
        Literal["fork", "forkserver", "spawn"] | None, Meta(description="Forced on the script's multiprocessing.")
    ] = None
    algorithm: Annotated[str | None, Meta(description="ppo, appo or none. Default: the target's first.")] = None
    env: Annotated[str, Meta(description="A Gymnasium id, a registered name or module:attr.")] = "CartPole-v1"
    reward: (
        Annotated[str, Meta(description="A language model's reward function, as module:function. Default: TRL's own.")]
        | None
    ) = None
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
        self._check_script_keys()
        self._check_compare_keys()
        if self.env != self.plain_env and self.env_config:
            raise ConfigError("env_config", f"{self.env} takes its keys from `faults` and `num_agents`; move them")
        if self.expect.min_return is not None and not (self.budget.env_steps or self.is_script):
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

    def _check_script_keys(self) -> None:
        if self.is_script and not self.command:
            raise ConfigError("command", "target: command needs one; give it here, or after `--`")
        for_preempt = {
            "resume_command": self.resume_command,
            "signal": self.signal != "SIGTERM",
            "signal_to": self.signal_to != "first",
        }
        for key in (key for key, value in for_preempt.items() if value and self.trial != "preempt"):
            raise ConfigError(key, "is read only by trial: preempt")
        given = {"trial": self.trial != "faults", "reach": self.reach, "start_method": self.start_method}
        given["reward"] = self.reward
        if self.reward is not None and not re.fullmatch(_FUNCTION, self.reward):
            raise ConfigError(
                "reward", f"{self.reward!r} is not MODULE:FUNCTION, as in train:score or tasks.sums:score"
            )
        for key in (key for key, value in given.items() if value and not self.is_script):
            raise ConfigError(key, f"needs a script, not target {self.target}; give a `command`")
        for index, entry in enumerate(self.reach):
            try:
                reach.parse(entry)
            except ValueError as error:
                raise ConfigError(f"reach[{index}]", str(error)) from None

    def _check_compare_keys(self) -> None:
        forms = {"against": self.against, "other_command": self.other_command, "each_option": self.each_option}
        others = {"budget.updates": self.budget.updates, "expect.updates": self.expect.updates != "same"}
        for key in (key for key, value in (forms | others).items() if value and self.trial != "compare"):
            raise ConfigError(key, "is read only by trial: compare")
        chosen = [key for key, value in forms.items() if value]
        if len(chosen) > 1:
            raise ConfigError(chosen[1], f"cannot go with {chosen[0]}; each is a question of its own")
        if self.each_option and self.expect.updates != "same":
            raise ConfigError("expect.updates", "cannot go with each_option, which expects every option to matter")

    @property
    def is_script(self) -> bool:
        return self.target == SCRIPT_TARGET

    @property
    def step_limit(self) -> int | None:
        """Where a script is stopped."""
        return self.budget.env_steps if 0 < self.budget.env_steps < UNLIMITED else None

    def _has_worker(self, worker: int) -> bool:
        # A script makes as many envs as it likes.
        return worker >= 1 and (worker <= self.workers or self.is_script)

    def _numbering(self) -> str:
        return "workers count from 1" + ("" if self.is_script else f" to {self.workers}")

    def _check_aim(self, fault: PlannedFault) -> None:
        if fault.at in PREEMPT_SITES:
            if self.trial != "preempt":
                raise ConfigError("at", f"a fault at {fault.at} needs `trial: preempt`")
            if fault.worker:
                raise ConfigError("worker", f"a fault at {fault.at} hits the whole script, or one `rank`; leave it out")
            return
        if fault.worker is not None and not self._has_worker(fault.worker) and (fault.worker, fault.at) != (0, "idle"):
            raise ConfigError("worker", f"no such worker as {fault.worker}: {self._numbering()}")
        if fault.at == "learner" and self.expect.outcome != "fails_fast":
            raise ConfigError("at", "an error in the learner must end the run; set expect.outcome: fails_fast")
        if fault.sub_env >= self.envs_per_worker:
            raise ConfigError("sub_env", f"sub-envs count from 0 to {self.envs_per_worker - 1}, not {fault.sub_env}")
        if fault.agent >= self.num_agents and not self.is_script:  # a script's env has as many as it has
            raise ConfigError("agent", f"agents count from 0 to {self.num_agents - 1}, not {fault.agent}")

    @property
    def plain_env(self) -> str:
        """In a run all faults come from `faults`, so a crashing CartPole stands for the sound one."""
        return "CartPole-v1" if re.fullmatch(_CRASHING_CARTPOLES, self.env) else self.env

    @property
    def seeded_faults(self) -> FaultSpec:
        return self.faults if self.faults.seed is not None else _seeded(self.faults, self.seed)

    @property
    def kills_driver(self) -> bool:
        return any(fault.worker == 0 for fault in self.faults.plan)


@lru_cache(maxsize=8)
def _seeded(faults: FaultSpec, seed: int) -> FaultSpec:
    """Kept, because a long plan is checked anew in each copy."""
    return replace(faults, seed=seed)


def json_schema() -> dict[str, Any]:
    """The tidy spelling of each key, for editors. The reader is more lenient, and checks keys against each other."""
    definitions = schema(Scenario)["$defs"]
    root = definitions.pop("Scenario")
    for key in COMMAND_KEYS:
        words = root["properties"][key]
        root["properties"][key] = {"description": words.pop("description"), "anyOf": [words, {"type": "string"}]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}


class OldCode(Struct, frozen=True, kw_only=True):
    """Where a job finds the files of an earlier commit."""

    tree: str  # the user's
    folder: str  # the commit's
    packages: dict[str, str]  # by name, where in either one is each package that may also be installed


class Job(Struct, frozen=True, kw_only=True):
    """A scenario and where it came from: all that it takes to run it again."""

    scenario: Scenario
    source: str  # the file, for messages
    cwd: str
    import_path: tuple[str, ...] = ()  # where its `module:attr` references are found
    registry: str | None = None  # the folder of an earlier run's registered names, for a replay
    old_code: OldCode | None = None
    commit: str | None = None  # a comparison runs this as its new side, and not the user's files
    # What is known of the script's old files before it runs. Paths are relative to its working folder.
    earlier_output: tuple[str, ...] = ()  # its scratch folder goes without these, even if the script then fails
    inputs: tuple[str, ...] = ()  # and keeps these, as if its command named them
