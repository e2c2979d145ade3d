"""What the audit's probe writes in each twin, and what the trial then measures across them.

A *head* is a network's last layer. *Credit* is how much a changed reward changes a head's gradient at one step, as a
share of the change at the reward's own step.
"""

from typing import Literal

import msgspec

from harness.history.events import Event

End = Literal["termination", "truncation"]
#: What could not be measured: anything, gradients, the steps that they belong to, or weights.
Scope = Literal["all", "gradients", "steps", "weights"]
CopyUse = Literal["bootstrap", "acting", "ratio", "other", "unknown"]


# Written by the probe.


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


class EndPassed(Event, kw_only=True):
    """An env was stepped after such an end, with no reset. The trial copies those that would hold on the real env."""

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
    """The state of the twin that really learns. The trial copies the last one."""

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
    ran_to_end: bool = False


# Written by the trial.


class Unmeasured(Event, kw_only=True):
    scope: Scope
    reason: str
    detail: str = ""


class EndsPlayed(Event, kw_only=True):
    """The script met these ends of episodes, and went on."""

    terminations: int
    truncations: int
    time_limit: int | None = None  # the length of the truncated ones, if it was a real limit
    scripts_limit: bool = False  # the script imposes that limit, and not the env
    never: End | None = None  # it was left off the tape, since the env cannot give it


class CrashedAtEnd(Event, kw_only=True):
    """With no end of an episode, the script does not raise this error."""

    end: End
    error: str
    output: str


class RewardsChanged(Event, kw_only=True):
    noticed: bool
    calls: int  # gradients that were compared
    line: str


class Place(msgspec.Struct, frozen=True, order=True, array_like=True):
    """A step of the tape. All three count from 1."""

    env: int
    episode: int
    step: int

    def __str__(self) -> str:
        return f"env {self.env}, episode {self.episode}, step {self.step}"


class Credit(msgspec.Struct, array_like=True):
    place: Place
    share: float


class TapeEpisode(msgspec.Struct, array_like=True):
    env: int
    episode: int
    start: int  # observations of its env before it
    steps: int
    end: End | None


class CreditTraced(Event, kw_only=True):
    """Where a few changed rewards went in one head. A share is None where no such step was trained on."""

    rewards: Literal["middle", "first"]  # their place in their episodes
    head: Literal["value", "policy"]
    changed: list[Place]
    exact: bool  # nothing, such as a normaliser, spreads a change over the whole batch
    own: bool | None  # the reward's own step stands out from the later ones
    whole_episode: bool  # all the steps of its episode get the same credit
    next_step: float | None
    across: dict[End, float]  # the last step of the episode before, by how that ended
    strays: list[Credit]  # in other episodes and envs
    reached: list[Credit]
    decay: float | None
    line: str


class TapeLaid(Event, kw_only=True):
    """The episodes around those that were changed or reached."""

    episodes: list[TapeEpisode]


class EndTried(Event, kw_only=True):
    """What the update of an episode's last step depends on. None: that could not be told."""

    end: End
    tried: list[Place]
    final_observation: bool | None
    next_episode: bool | None  # its first observation
    flag: bool | None = None  # whether the end is called a termination or a truncation
    own_value: bool | None = None  # the step's own estimate, as a part of its target
    through_values: bool = False  # an observation counts only by its estimated value, and not as a bonus, say
    line: str


class TruncationsLeftOut(Event):
    """The last step before a truncation is never trained on, though other steps are."""


class BootstrapsNothing(Event, kw_only=True):
    """No step's update depends on a later observation."""

    has_values: bool


class FinalsTrained(Event, kw_only=True):
    """Final observations that were trained on like a step, of those that lay among the trained steps."""

    trained: list[Place]
    count: int
    among: int
    line: str


class SeedsGiven(Event, kw_only=True):
    """Each list has an item for each env that is trained on."""

    seeds: list[list[str]]  # its first few
    # As in `EnvBegan`. They are empty unless they tell of the chance that every env goes on with.
    starts: tuple[int, ...] = ()
    chances: tuple[int, ...] = ()


class CopyTried(Event, kw_only=True):
    """What the copies that have not followed their sources are used for.

    - bootstrap: their estimate of a later value is in a step's target
    - acting: they choose the actions, and their sources do not
    - ratio: they scale the credit that a reward gives, as PPO's old policy does
    - other: none of those, as with the reference of a KL penalty
    """

    use: CopyUse
    obstacle: str = ""  # why it is unknown


AuditEvent = (
    EnvTaped | EnvSeeded | NetworkMade | GraphUnreadable | WeightsWatched | Unmeasured | EndsPlayed | CrashedAtEnd
    | RewardsChanged | CreditTraced | TapeLaid | EndTried | BootstrapsNothing | FinalsTrained | SeedsGiven
    | TruncationsLeftOut | EnvBegan | EndPassed | LayerScrambled | CopyTried
)  # fmt: skip
