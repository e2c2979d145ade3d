"""What the probes write in the journals of an audit's twins, and the places on the tape that reports name."""

from typing import Any, Literal

import msgspec

from harness.history.events import Event

End = Literal["termination", "truncation"]


class EnvTaped(Event, kw_only=True):
    taped: bool  # False for an interface that no tape can stand in for
    limit: int | None = None  # its time limit
    known_limit: int | None = None  # the same, if the script knows it


class EnvBegan(Event, kw_only=True):
    """What the real env showed in its one reset and its one step."""

    env: int
    seed: str | None  # of that reset
    start: int  # a checksum of its first observation
    chance: int | None  # a checksum of the generators that it drew from
    never: list[End]  # ends that its code cannot give
    rows: int = 1  # of a batch: each is an env on the tape, and `env` is the first
    clock: float = 0.0  # this event's time, as the recordings have theirs


class ActionsDeclared(Event, kw_only=True):
    """What an env takes. With several agents, it is the first one's space."""

    env: int
    kind: Literal["discrete", "continuous", "other"]
    size: int  # the numbers in one agent's action
    agents: int = 1
    choices: int = 0  # these two are those of a Discrete space
    start: int = 0
    low: tuple[float | None, ...] = ()  # None is infinite
    high: tuple[float | None, ...] = ()


class BoundsTried(Event, kw_only=True):
    """The real env was given actions beyond its bounds."""

    limits: bool | None  # whether it holds them to a limit itself; None if that did not show


class EndsStudied(Event, kw_only=True):
    """A twin played no tape, and watched how a batch deals with an episode's end. The last of these counts."""

    conventions: dict[str, Any] | None  # the tape's setting of that name, once they have shown


class EndPassed(Event, kw_only=True):
    """An env was stepped after such an end, with no reset."""

    env: int
    end: End
    line: str


class LayerScrambled(Event):
    """The twin came to use one of the layers that it was to scramble."""


class EnvSeeded(Event, kw_only=True):
    """An env was reset with a seed, and then stepped."""

    env: int
    seed: str


class NetworkMade(Event):
    """The first torch module of a process."""


class RoundCutShort(Event):
    """A frozen twin was ended while the script was still taking updates, before the envs' next step."""


class MemoryMade(Event):
    """The first of torch's recurrent layers in a process."""


class StateAdvancedTwice(Event, kw_only=True):
    """A recurrent layer acted from a state that had been given the same input already."""

    line: str  # of the earlier pass


class InputSized(Event, kw_only=True):
    """A network's first layer was run."""

    entry: int
    count: int  # of the numbers in its input
    size: float  # of the largest
    line: str


class TargetShared(Event, kw_only=True):
    """A value layer has the very `storage` of another, or is given a `copy` of itself."""

    sign: Literal["storage", "copy"]
    shape: str
    line: str


class WeightMoved(Event, kw_only=True):
    """For the first time."""

    shape: str
    cosine: float | None  # between the move and the gradient
    fingerprint: float | None = None  # before it


class RatioSeen(Event, kw_only=True):
    """A clipped ratio, in a twin that learns."""

    moved: float  # the most that a weight of the policy has, since the first gradient after the envs' last step
    off: float  # the most that the ratio differs from 1
    samples: int
    line: str


class TargetMoved(Event, kw_only=True):
    updates: int  # so far
    share: float | None  # of the way to its source


class StatisticsCompared(Event, kw_only=True):
    """A target network has followed, and its source keeps running statistics."""

    changing: int  # those of the source's that have changed
    stale: list[str]  # the names of those among them that have not in the target
    line: str


class GraphUnreadable(Event, kw_only=True):
    error: str


class WeightSeen(msgspec.Struct, kw_only=True):
    shape: list[int]
    line: str  # where it was first used
    layer: str = ""  # its name in every twin, if a dense layer uses it
    sources: tuple[str, ...] = ()  # the names of the trained layers that it is a copy of

    def __str__(self) -> str:
        return "x".join(map(str, self.shape)) or "scalar"


class Carried(msgspec.Struct, kw_only=True):
    """A gradient that a second update used."""

    shape: list[int]
    from_line: str
    line: str


class WeightsWatched(Event, kw_only=True):
    """The state of the twin that really learns."""

    calls: int  # for a gradient
    updates: int
    trained: int  # tensors that get gradients
    unmoved: list[WeightSeen]
    ignored_for: int  # updates for which one of those had a gradient
    carried: Carried | None
    targets: int  # tensors that are copies of trained ones
    followed: int
    stale: list[WeightSeen]  # targets whose source has left them behind
    stale_for: int  # the last update in which one of those was used
    line: str


class ReplicaDigested(Event, kw_only=True):
    """A rank's weights, as an optimizer is about to step. A digest is None where a tensor's numbers are all equal."""

    optimizer: int
    steps: int  # that it has taken
    weights: list[str | None]
    gradients: list[str | None]  # only at its first step
    line: str


class Place(msgspec.Struct, frozen=True, order=True, array_like=True):
    """A step of the tape. All three count from 1."""

    env: int
    episode: int
    step: int

    def __str__(self) -> str:
        return f"env {self.env}, episode {self.episode}, step {self.step}"


class StepCredit(msgspec.Struct, array_like=True):
    place: Place
    share: float  # of what a changed reward's own step got


class TapeEpisode(msgspec.Struct, array_like=True):
    env: int
    episode: int
    start: int  # observations of its env before it
    steps: int
    end: End | None


class TwinProgress(Event, kw_only=True):
    """How far a twin has come. It is for whoever watches a live trial, and is in no journal."""

    role: str
    rows: int | None  # that it has played, if they are counted
    learns: bool  # it has taken a gradient
    is_over: bool = False


AuditEvent = (
    EnvTaped | EnvBegan | EndsStudied | EnvSeeded | EndPassed | NetworkMade | GraphUnreadable | LayerScrambled
    | WeightsWatched | ReplicaDigested | ActionsDeclared | BoundsTried | MemoryMade | StateAdvancedTwice | InputSized
    | TargetShared | WeightMoved | RatioSeen | TargetMoved | StatisticsCompared | RoundCutShort
)  # fmt: skip
