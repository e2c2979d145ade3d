"""What the twins of a comparison write in their journals, and the difference that a result names.

A field `at` is a time of the leader's own clock, which puts the events of all its followers in one order.
"""

from typing import Literal

import msgspec

from harness.history.audit_events import End
from harness.history.events import Event

Closeness = Literal["identical", "rounding", "different"]
#: `weight` is a change that no optimizer's step made.
Compared = Literal["reset", "action", "observation", "reward", "end", "initial weight", "weight", "gradient", "step"]


class Difference(msgspec.Struct, frozen=True, kw_only=True):
    what: Compared | Literal["shape", "updates", "error"]
    update: int  # that it came in, or before
    tensor: str | None = None
    line: str | None = None
    share: float | None = None  # of the old side's value
    rounding: float | None = None  # the share that rounding could have explained
    new: str | None = None
    old: str | None = None
    env: int | None = None  # counted from 1
    env_step: int | None = None
    on_tape: bool = False


class UpdateBegan(Event, kw_only=True):
    n: int
    at: float
    chance: int  # a checksum of the process's random generators


class LeaderStopped(Event, kw_only=True):
    """It was about to begin another update."""

    has_a_still_copy: bool  # of a trained network: a target that has yet to move, or a fixed reference


class FollowerStopped(Event, kw_only=True):
    """It was about to take a step that the trace lacks."""

    line: str


class TracedEnv(msgspec.Struct, kw_only=True):
    steps: int
    at: float  # of its first
    start: str


class TracedWeight(msgspec.Struct, kw_only=True):
    name: str
    shape: list[int]
    process: int
    steps: int
    at: float  # of its first step
    has_learnt: bool  # some gradient was not zero
    is_whole: bool
    is_shard: bool


class Traced(Event, kw_only=True):
    """What a leader's trace held. A follower's events name each env and weight by its place in these lists."""

    envs: list[TracedEnv]
    weights: list[TracedWeight]
    ends: list[End] = msgspec.field(default_factory=list)  # that some episode came to


class EnvMatched(Event, kw_only=True):
    env: int
    in_place: bool  # in the same process, and at the same turn, as the leader's


class EnvUnmatched(Event, kw_only=True):
    """None of the leader's envs began as this one."""

    start: str
    line: str


class EnvOutran(Event, kw_only=True):
    """It was stopped, long after the step at which the leader's env was."""

    env: int
    steps: int
    line: str


class WeightMatched(Event, kw_only=True):
    weight: int
    name: str
    line: str  # that made it


class WeightUnmatched(Event, kw_only=True):
    """It got a gradient, and the leader has no weight of its shape to spare."""

    name: str
    shape: list[int]
    is_shard: bool
    update: int
    line: str


class Unequal(Event, kw_only=True):
    what: Compared
    subject: int  # an env or a weight
    n: int  # the subject's step
    at: float
    line: str
    new: str = ""
    old: str = ""


class Mismatch(Unequal, kw_only=True):
    """No rounding explains it."""


class Gap(Unequal, kw_only=True):
    gap: float  # the length of the difference
    size: float  # the length of the leader's value
    unit: float  # a unit in the last place, as a share. 0 for whole numbers.
    scale: float = 0.0  # the length of the whole gradient, or of the weight that took the step


class OutputsNudged(Event, kw_only=True):
    """A placebo moved a layer's outputs by this share."""

    unit: float


class SeedLacking(Event, kw_only=True):
    """A generator was made with no seed."""

    source: str
    kind: Literal["space", "env", "generator"]
    name: str  # of the space's or the env's class
    line: str


class EditedFile(msgspec.Struct, kw_only=True):
    path: str
    checksum: int
    lines: list[int]  # that are code, and that the other side lacks
    is_old: bool = False  # its lines were deleted


class EditsFound(Event, kw_only=True):
    files: list[EditedFile]
    has_moved_lines: bool


class LineRan(Event, kw_only=True):
    file: int  # its checksum
    line: int  # 0 as it is loaded


_OfLeaders = LeaderStopped | Traced
_OfMatches = EnvMatched | EnvUnmatched | WeightMatched | WeightUnmatched
_OfFollowers = _OfMatches | FollowerStopped | EnvOutran | Mismatch | Gap
CompareEvent = _OfLeaders | _OfFollowers | UpdateBegan | OutputsNudged | SeedLacking | EditsFound | LineRan
