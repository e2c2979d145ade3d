"""Which faults to inject, and where."""

import pickle
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, to_builtins

from faulty_envs.convert import convert
from faulty_envs.errors import ConfigError
from faulty_envs.kinds import CHANCE_STALL, KINDS, PREEMPT_SITES, CrashKind, Kind, Site, Stage
from faulty_envs.recipe import Recipe

Chance = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0, le=10**15)]
Positive = Annotated[int, Meta(ge=1, le=10**15)]
Seconds = Annotated[float, Meta(ge=0, le=10**6)]
Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_LONG_PLAN = 100


class PlannedFault(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One exact fault: at the n-th call of a site in a worker's life, or at `idle` after iteration n."""

    kind: Kind
    at: Site = "step"
    worker: Annotated[Count | None, Meta(description="Left out: every worker. 0 at idle is the driver.")] = None
    n: Positive = 1
    life: Annotated[Positive, Meta(description="Which of the worker's processes; not read at idle.")] = 1
    sub_env: Count = 0
    agent: Count = 0
    seconds: Annotated[Seconds | None, Meta(description="How long a stall, a grace or a hold lasts.")] = None
    during: Annotated[
        Literal["sync", "save"] | None, Meta(description="At idle: wait for the next weight sync or save.")
    ] = None
    stage: Annotated[Stage | None, Meta(description="At save: which step. Default: write; for held, rename.")] = None
    file: Annotated[str | None, Meta(description="At save: a pattern for the file's name, such as *.pt.")] = None
    nth: Annotated[Positive | None, Meta(description="At save: which of the stages that match. Default: 1.")] = None
    rank: Annotated[Count | None, Meta(description="At update or save: the one rank to hit. Left out: all.")] = None

    def __post_init__(self) -> None:
        if self.at not in (sites := KINDS[self.kind].sites):
            raise ConfigError("at", f"{self.kind} cannot happen at {self.at}; use {', '.join(sites)}")
        if self.at == "learner" and self.worker is not None:
            raise ConfigError("worker", "a fault in the learner hits no worker; leave it out")
        if self.during and self.at != "idle":
            raise ConfigError("during", "needs `at: idle`")
        for key in ("stage", "file", "nth"):
            if getattr(self, key) is not None and self.at != "save":
                raise ConfigError(key, "needs `at: save`")
        hits_one_rank = self.at in PREEMPT_SITES and KINDS[self.kind].outside_action
        if self.rank is not None and not hits_one_rank:
            raise ConfigError("rank", "needs `kind: kill` or `kind: freeze`, at update or save")
        if self.rank is None and hits_one_rank and KINDS[self.kind].family == "stall":
            raise ConfigError("rank", f"is needed with {self.kind} at {self.at}: name the rank that stands still")
        if self.stage and (stages := KINDS[self.kind].stages) and self.stage not in stages:
            raise ConfigError("stage", f"{self.kind} cannot happen at {self.stage}; use {', '.join(stages)}")


class FaultSpec(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Every default is "no fault"."""

    p_crash: Annotated[Chance, Meta(description="Chance of a crash in each step.")] = 0.0
    p_crash_reset: Annotated[Chance, Meta(description="Chance of a crash in each reset.")] = 0.0
    p_stall: Annotated[Chance, Meta(description="Chance of a stall in each step.")] = 0.0
    p_stall_reset: Annotated[Chance, Meta(description="Chance of a stall in each reset.")] = 0.0
    # A limit on the lone number of these four crashes the decoder of msgspec 0.23, so __post_init__ checks it.
    crash_after_n_steps: int | tuple[Count, Count] | None = None
    stall_after_n_steps: int | tuple[Count, Count] | None = None
    stall_time_sec: float | tuple[Seconds, Seconds] | None = None
    init_time_s: float | tuple[Seconds, Seconds] | None = None
    init_time_s_min: Seconds | None = None
    init_time_s_max: Seconds | None = None
    crash_on_worker_indices: tuple[Count, ...] | None = None
    stall_on_worker_indices: tuple[Count, ...] | None = None
    crash_kind: CrashKind = "raise"
    plan: Annotated[tuple[PlannedFault, ...], Meta(max_length=10_000)] = ()
    seed: Annotated[Seed | None, Meta(description="Seeds the faults alone.")] = None
    poor_luck: Annotated[bool, Meta(description="For twins: envs ignore the policy, and give low rewards.")] = False
    stand_in: Annotated[float | None, Meta(description="For twins: given in place of NaN or infinity.")] = None
    skip_env_checking: Annotated[bool, Meta(description="Accepted for RLlib's sake; does nothing.")] = False

    def __post_init__(self) -> None:
        for key in ("crash_after_n_steps", "stall_after_n_steps", "stall_time_sec", "init_time_s"):
            pair = getattr(self, key)
            if isinstance(pair, int | float):
                convert(pair, Count if key.endswith("steps") else Seconds, key)
            if isinstance(pair, tuple) and pair[0] > pair[1]:
                raise ConfigError(key, f"the range {list(pair)} is reversed")
            if isinstance(pair, tuple) and pair[0] == pair[1] and key.endswith("steps"):
                raise ConfigError(key, f"the half-open range {list(pair)} is empty; give {pair[0]} alone")
        for key in ("crash_on_worker_indices", "stall_on_worker_indices"):
            if getattr(self, key) == ():
                raise ConfigError(key, "is empty, so no worker would be hit; leave it out to hit them all")
        low, high = self.init_time_s_min, self.init_time_s_max
        if self.init_time_s is not None and (low, high) != (None, None):
            raise ConfigError("init_time_s", "is also given as init_time_s_min or init_time_s_max; keep one spelling")
        if low is not None and high is not None and low > high:
            raise ConfigError("init_time_s_min", f"the range is reversed: {low} is more than init_time_s_max, {high}")
        if self.stall_time_sec is None:
            for key in ("p_stall", "p_stall_reset", "stall_after_n_steps"):
                if getattr(self, key) or (key == "stall_after_n_steps" and self.stall_after_n_steps == 0):
                    raise ConfigError("stall_time_sec", f"is needed with {key}: a stall must have a time")
            for index, fault in enumerate(self.plan):
                if KINDS[fault.kind].passes and fault.seconds is None:
                    raise ConfigError(f"plan[{index}].seconds", "a stall must have a time, here or in stall_time_sec")

    @property
    def crashes_at_random(self) -> bool:
        return bool(self.p_crash or self.p_crash_reset) or self.crash_after_n_steps is not None

    @property
    def stalls_at_random(self) -> bool:
        return bool(self.p_stall or self.p_stall_reset) or self.stall_after_n_steps is not None

    @property
    def kinds(self) -> set[Kind]:
        """Every kind that can fire."""
        kinds = {fault.kind for fault in self.plan}
        if self.crashes_at_random:
            kinds.add(self.crash_kind)
        if self.stalls_at_random:
            kinds.add(CHANCE_STALL)
        return kinds


Config = Mapping[str, Any] | FaultSpec | None


def read_spec(config: Config) -> FaultSpec:
    """The faults of an env that stands alone. A `FaultSpec` comes from a scenario, and has been checked there."""
    if isinstance(config, FaultSpec):
        return config
    if isinstance(config, Mapping) and isinstance(plan := config.get("plan"), list | tuple) and len(plan) > _LONG_PLAN:
        # A long plan is slow to check, and comes again with each rebuilt env. Its pickle is a quick key for it.
        return _checked_once(pickle.dumps(dict(config)))
    return _checked(config)


@lru_cache(maxsize=8)
def _checked_once(pickled: bytes) -> FaultSpec:
    return _checked(pickle.loads(pickled))


def _checked(config: Config) -> FaultSpec:
    spec = convert({} if config is None else config, FaultSpec)
    for index, fault in enumerate(spec.plan):
        if fault.at not in KINDS[fault.kind].env_sites:
            cause = f"a fault at {fault.at} comes from outside the env, so it needs a scenario"
            raise ConfigError(f"plan[{index}].at", cause)
        if KINDS[fault.kind].orphans:
            raise ConfigError(f"plan[{index}].kind", f"{fault.kind} kills the driver, so it needs a scenario")
    return spec


def indices(config: Config, worker: int | None = None, sub_env: int | None = None) -> tuple[int, int]:
    """The worker and sub-env as given, or else as RLlib's config carries them."""
    return (
        getattr(config, "worker_index", 0) if worker is None else worker,
        getattr(config, "vector_index", 0) if sub_env is None else sub_env,
    )


@lru_cache(maxsize=8)
def recipe_of(spec: FaultSpec) -> Recipe:
    return Recipe(to_builtins(spec))
