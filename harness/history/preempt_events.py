"""The events of `trial: preempt`. A digest is a short fingerprint of a tensor, which `preempt_digests` reads."""

import re
from typing import Literal

from msgspec import Struct, field

from faulty_envs.kinds import KINDS, FaultKind, Kind, Stage
from faulty_envs.probes.file_names import family
from harness.history.events import Event
from harness.history.preempt_state import StateEvent, TwinOrders

# Written by the probe.


class Pause(Event, kw_only=True):
    """With a ticket, the process waits for the supervisor's answer."""

    pid: int
    ticket: str = ""
    catches_sigterm: bool = False  # or the other signal that the scenario names


class Weighed(Pause, kw_only=True):
    """An update: one step of any optimizer."""

    n: int  # counted in each process
    optimizer: int
    steps: int = 0  # calls of all envs so far
    changed: dict[str, str] = field(default_factory=dict)  # digests, by tensor
    state: dict[str, str] = field(default_factory=dict)  # the optimizer's, by key
    rates: list[float] = field(default_factory=list)  # for each group of parameters
    position: int | None = None  # of its scheduler, where that matters
    period: int = 0  # after which the scheduler repeats


class Adjusted(Event, kw_only=True):
    """Weights changed after update `n` by no optimizer's doing, as a target network's do."""

    pid: int
    n: int
    changed: dict[str, str]
    gone: list[str] = field(default_factory=list)  # freed, as when a new copy takes their place


class StateTaken(Event, kw_only=True):
    """The script asked a module for its `state_dict`, or copied it, after update `n`."""

    pid: int
    n: int


class ReadWhole(Event, kw_only=True):
    """Where a save may have been taken: for each large trained tensor, the digests of its sample and of all of it."""

    pid: int
    n: int
    digests: list[tuple[str, str]]


class Tensor(Struct, kw_only=True):
    name: str
    trained: bool  # by the optimizer that brought it up
    digests: list[str]  # now, and as it was when it was loaded or first used
    wholes: list[str] = field(default_factory=list)  # the same for all of it, if those are of a sample


class TensorsMet(Event, kw_only=True):
    """Tensors have been run with after an update, for the first time."""

    pid: int
    in_training: list[str]
    tensors: list[Tensor]  # those of them that belong to no module, and so were not met before


class OptimizerMet(Event, kw_only=True):
    """Just before its first step."""

    pid: int
    optimizer: int
    kind: str  # its class and its parameters' shapes
    size: int  # of all its parameters
    late: bool = False  # it was made after the first update
    tensors: list[Tensor] = field(default_factory=list)
    state: dict[str, str] = field(default_factory=dict)


class SaveStage(Pause, kw_only=True):
    """Just before an operation on a file that is no log. For `write`, halfway through it."""

    operation: Stage
    path: str
    target: str = ""  # of a rename or a link
    size: int = 0
    binary: bool = False
    whole: bool = False  # native code wrote all of it, so whoever strikes here must cut it short
    unheld: bool = False  # at a `close`: nothing tells what the file was like while it was written
    n: int | None = None  # updates so far; None in a thread or process that makes none
    site: int = 0  # stands for the call stack
    line: str = ""
    idle: float = 0.0  # seconds since the thread's last stage
    unflushed: dict[str, int] = field(default_factory=dict)  # by log: its size, were its buffer written

    @property
    def pattern(self) -> str:
        """For a plan's `file`. Empty for a temporary file, whose name may be random."""
        name = family(self.target or self.path).rpartition("/")[2]
        return (
            ""
            if re.search(r"tmp\w{6}|\.\w{8}(\.|$)", self.target or self.path)
            else name.replace("[", "[[]").replace("#", "*")
        )

    def __str__(self) -> str:
        if self.operation == "write":
            return f"halfway through writing {self.path}"
        if self.operation in ("rename", "link"):
            return f"before the {self.operation} of {self.path or 'a file'} to {self.target}"
        doing = {"mkdir": "making", "open": "opening", "sync": "syncing", "close": "closing", "remove": "removing"}
        return f"before {doing[self.operation]} {self.path}"


class Sought(Event, kw_only=True):
    """Before its first update, the script looked for this file, or into this folder."""

    path: str
    listed: bool = False


class LogClash(Event, kw_only=True):
    """A writer of a log was about to write where another had."""

    path: str


class SignalHeard(Event, kw_only=True):
    """One of the script's handlers is about to run."""

    pid: int


class EnvWatched(Event):
    """A process began to use a Gymnasium env."""


class Line(Struct, kw_only=True):
    """How one column of recent observations, from `low` to `high`, came to the network."""

    column: int
    slope: float
    offset: float
    miss: float  # how far from the line most of them were
    low: float
    high: float

    def at(self, observed: float) -> float:
        return self.slope * observed + self.offset


class InputLines(Event, kw_only=True):
    pid: int
    lines: list[Line | None]


class FirstInputs(Event, kw_only=True):
    pid: int
    columns: list[list[tuple[float, float]]]  # what the env gave, and what the network got
    waited: int  # observations that had gone by


# Written by the supervisor.


class LifeBegan(Event, kw_only=True):
    life: int
    after: int | None = None  # the number of the interruption whose files it starts from
    purpose: str = ""
    twin: TwinOrders | None = None
    fast_clock: bool = False

    def __str__(self) -> str:
        return f"life {self.life}: {self.purpose}"


class LifeEnded(Event, kw_only=True):
    how: Literal["exited", "killed", "out_of_time"]
    code: int = 0
    last_words: str = ""  # the end of its output, unless it ended well


class Interrupted(Event, kw_only=True):
    """A fault. If it is `copied`, the life went on, and its files were copied as a kill would have left them."""

    number: int
    kind: Kind
    update: int
    stage: SaveStage | None = None  # None at an update
    save: int = 0  # which of the life's saves, for a stage
    nth: int = 1  # which of that save's stages of this operation and pattern
    copied: bool = False
    control: bool = False  # just before a save that is to be hit: it shows what that fault is not to blame for
    entry: int | None = None  # its index in the plan
    victim: int | None = None  # the one rank that it hit
    # Of a warning. "wrapper" is the first process alone, where that is not the learner.
    signal: str = "SIGTERM"
    sent_to: Literal["", "learner", "wrapper", "job"] = ""
    first_process: str = ""
    is_caught: bool = False  # the learner has a handler for it

    @property
    def nature(self) -> FaultKind:
        return KINDS[self.kind]

    def __str__(self) -> str:
        what = self.signal if self.nature.warns else self.kind
        if self.victim is not None:
            what += f" of rank {self.victim}"
        if self.stage and not self.control:
            return f"{what} in save {self.save}, {self.stage}"
        return f"{what} at update {self.update:,}"


class StageDone(Event, kw_only=True):
    """The operation of a stage in the background has taken effect."""

    ticket: str


class LogsCounted(Event, kw_only=True):
    """As a save began."""

    rows: dict[str, int]


class Log(Struct, kw_only=True):
    had: int = 0  # rows, as the life began
    size: int = 0  # bytes, then
    kept: int = 0  # how many of the first of those are still there
    rows: int = 0  # as it ended


class LogsCompared(Event, kw_only=True):
    """At the end of a life."""

    logs: dict[str, Log]
    problems: list[str] = field(default_factory=list)


class StagesPicked(Event, kw_only=True):
    found: int  # distinct states that one save goes through
    picked: int


PreemptEvent = (
    Weighed | Adjusted | OptimizerMet | SaveStage | Sought | LogClash | EnvWatched | InputLines | FirstInputs
    | LifeBegan | LifeEnded | Interrupted | LogsCounted | LogsCompared | StagesPicked
    | StateTaken | ReadWhole | TensorsMet | StageDone | SignalHeard | StateEvent
)  # fmt: skip
