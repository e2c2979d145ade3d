"""The events of `trial: preempt` that tell of a script's variables and of its experience."""

from msgspec import Struct, field

from harness.history.events import Event

#: A number, or those of a small array.
Value = int | float | list[float]
#: By key, as in `train.py/main:agent.epsilon`: a scope, and the name that the script's author knows.
Values = dict[str, Value]


class LoaderPlace(Struct, kw_only=True):
    """Of the data loader that gave the batch for an update."""

    name: str  # empty if no variable leads to it
    batches: int  # given in this pass over its data
    first_batch: int  # a checksum
    shuffled: int  # the length of its data, if torch's own sampler shuffles that


class Loop(Struct, kw_only=True):
    """The outermost one, if it counts through a `range`, and nothing else ends it."""

    name: str
    line: str
    count: int
    end: int


class Variables(Event, kw_only=True):
    """A snapshot after `n` updates: as a save began, or else within the next update."""

    pid: int
    n: int
    at_a_save: bool = False
    changed: Values = field(default_factory=dict)  # since the last snapshot
    gone: list[str] = field(default_factory=list)
    scales: dict[str, tuple[float, float]] = field(default_factory=dict)  # each GradScaler's: at its start, and now
    loader: LoaderPlace | None = None
    loop: Loop | None = None
    acts: bool = False  # a network has run more than once for one update, as it does to choose actions


class TwinOrders(Struct, kw_only=True):
    """What a twin does at its first update. The values are by rank."""

    role: str
    watched: dict[int, Values]  # the suspects, as they were at the save
    put_back: dict[int, Values] = field(default_factory=dict)
    window: int | None = None  # the updates to compare; None in the first twin, which settles that
    counts: list[str] = field(default_factory=list)  # to put far ahead after those, and watch for as long again
    runs_on: bool = False  # for that second stretch
    stops_early: bool = False  # at the first update that differs from the control's


class VariablePassed(Event, kw_only=True):
    """In a twin, a suspect fell back by itself, had its saved value again at once, or moved with an env's steps."""

    name: str
    fell: bool


class EpisodesEnded(Event):
    """In a twin, an env has been through a few."""


class ExperienceMade(Event, kw_only=True):
    """Since the last such event. `faulty_envs.probes.listeners.experience` explains rows."""

    n: int
    rows: list[int]  # the new ones
    one_in: int
    repeats: int = 0  # rows that were made again, as in a world of few states
    trained: int = 0  # rows trained on
    old: int = 0  # those of them that this life had made long before
    updates: int = 0  # that trained on any row which this life had made
    updates_with_old: int = 0


class FirstTrained(Event, kw_only=True):
    """Rows that an early update was the first to train on."""

    own: list[int]  # this life had made them
    others: list[int]


class BlankTrained(Event):
    """An update trained on a row of zeros that no env had given."""


class EpisodesBegan(Event, kw_only=True):
    """The first observations of an env's first few episodes."""

    rows: list[int]


class PromptsUsed(Event, kw_only=True):
    """Those of a language model's last generation before an update."""

    pid: int
    n: int  # updates made before it
    prompts: list[int]  # a checksum of each


_OfExperience = ExperienceMade | FirstTrained | BlankTrained | EpisodesBegan | PromptsUsed
StateEvent = Variables | VariablePassed | EpisodesEnded | _OfExperience
