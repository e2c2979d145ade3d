"""One record for each kind of fault. Other code asks the record, and never for a kind's name."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from faulty_envs import effects

Family = Literal["crash", "stall", "corrupt"]
Site = Literal["init", "reset", "step", "close", "idle", "learner", "update", "save"]
#: Where `trial: preempt` interrupts a script.
PREEMPT_SITES: tuple[Site, ...] = ("update", "save")
#: What a save does to a file.
Stage = Literal["mkdir", "open", "write", "sync", "close", "rename", "link", "remove"]

_ANY_CALL: tuple[Site, ...] = ("init", "reset", "step", "close")
_OBSERVING: tuple[Site, ...] = ("reset", "step")


class FaultKind(NamedTuple):
    family: Family
    #: The calls in which the env itself fires it.
    env_sites: tuple[Site, ...]
    #: What it does there: to the process, given the place and the seconds, or else to what the call returns.
    strike: Callable[[str, float], None] | None = None
    spoil: effects.Spoil | None = None
    #: Where that puts in a number that is not finite: the same, with a number of one's choice.
    spoil_with: Callable[[float], effects.Spoil] | None = None
    #: Where the supervisor fires it, and the method of `psutil.Process` that it calls.
    outside_sites: tuple[Site, ...] = ()
    outside_action: str = ""
    #: The thread that was hit never takes another step.
    ends_life: bool = False
    #: It lasts for a given time, and then the env goes on as if nothing had happened.
    passes: bool = False
    #: SIGTERM comes first, and then a period of grace.
    warns: bool = False
    #: In a save: the `errno` name of the error that it gives, and the stages that can give it, the usual one first.
    error: str = ""
    stages: tuple[Stage, ...] = ()
    #: The error comes again, at each of those stages, if the script tries again.
    persists: bool = False
    #: Where the driver fires it, in its learner.
    learner_sites: tuple[Site, ...] = ()
    #: Once it has fired, the supervisor kills the driver. All that is then judged is what was left behind.
    orphans: bool = False
    #: Only a language model's reward function would do it, so the matrix and explorations leave it out.
    is_for_reward_functions: bool = False

    @property
    def sites(self) -> tuple[Site, ...]:
        return self.env_sites + self.outside_sites + self.learner_sites

    @property
    def spoils_an_observation(self) -> bool:
        return self.spoil is not None and self.env_sites == _OBSERVING

    @property
    def raises(self) -> bool:
        return self.family == "crash" and not self.ends_life


def _not_finite(sites: tuple[Site, ...], spoil_with: Callable[[float], effects.Spoil], value: float) -> FaultKind:
    return FaultKind("corrupt", sites, spoil=spoil_with(value), spoil_with=spoil_with)


KINDS: dict[str, FaultKind] = {
    "raise": FaultKind("crash", _ANY_CALL, effects.raise_error, learner_sites=("learner",)),
    "unpicklable": FaultKind("crash", _ANY_CALL, effects.raise_unpicklable),
    "exit": FaultKind("crash", _ANY_CALL, effects.exit_at_once, ends_life=True),
    "kill": FaultKind(
        "crash", _ANY_CALL, effects.kill, ends_life=True, outside_sites=("idle", *PREEMPT_SITES), outside_action="kill"
    ),
    "segfault": FaultKind("crash", _ANY_CALL, effects.segfault, ends_life=True),
    "stall": FaultKind("stall", _ANY_CALL, effects.stall, passes=True),
    "hang": FaultKind("stall", _ANY_CALL, effects.hang, ends_life=True),
    "freeze": FaultKind(
        "stall",
        _ANY_CALL,
        effects.freeze,
        ends_life=True,
        outside_sites=("idle", *PREEMPT_SITES),
        outside_action="suspend",
    ),
    "orphan": FaultKind("stall", ("step",), effects.hang, ends_life=True, orphans=True),
    "nan_obs": _not_finite(_OBSERVING, effects.observation_of, float("nan")),
    "nan_reward": _not_finite(("step",), effects.reward_of, float("nan")),
    "bad_shape": FaultKind("corrupt", _OBSERVING, spoil=effects.observation_sized(lambda size: size + 1)),
    "inf_obs": _not_finite(_OBSERVING, effects.observation_of, float("inf")),
    "inf_reward": _not_finite(("step",), effects.reward_of, float("inf")),
    "scalar_obs": FaultKind("corrupt", _OBSERVING, spoil=effects.observation_sized(lambda size: 1)),
    "none_reward": FaultKind("corrupt", ("step",), spoil=effects.reward_of(None), is_for_reward_functions=True),
    "preempt": FaultKind("crash", (), outside_sites=PREEMPT_SITES, ends_life=True, warns=True),
    "disk_full": FaultKind(
        "crash", (), outside_sites=("save",), error="ENOSPC", stages=("write", "open", "mkdir", "sync"), persists=True
    ),
    "io_error": FaultKind("crash", (), outside_sites=("save",), error="EIO", stages=("write", *get_args(Stage))),
    "held": FaultKind("crash", (), outside_sites=("save",), error="EACCES", stages=("rename", "remove"), persists=True),
}
#: Every kind at every site at which it can hit a worker, and leave a driver to deal with it.
PAIRS = tuple(
    (name, site)
    for name, kind in KINDS.items()
    for site in kind.sites
    if site in (*_ANY_CALL, "idle") and not (kind.orphans or kind.is_for_reward_functions)
)
#: What `p_stall` and its like fire.
CHANCE_STALL = "stall"

if TYPE_CHECKING:
    Kind = str
    CrashKind = str
else:
    Kind = Literal[tuple(KINDS)]
    CrashKind = Literal[tuple(name for name, kind in KINDS.items() if kind.family == "crash" and kind.env_sites)]
