"""The events of envs, adapters, the driver and the supervisor. `docs/formats.md` describes the stored form."""

import json
import re
from typing import Any, Literal

import msgspec

from faulty_envs import journal
from faulty_envs.kinds import KINDS, FaultKind, Kind, Site
from harness.history.saver import SaverSeen
from harness.history.verdict import Finding

#: What a target can tell the harness, beyond what the envs see for themselves.
Witness = Literal["callbacks", "restorations", "weights", "steps", "exact_resets", "resume", "moments", "probes"]
Phase = Literal["run", "heal", "fail", "close"]
Purpose = Literal["probe", "score", "later", "reset_budget"]


def _tag(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Event(msgspec.Struct, tag=_tag, tag_field="event", kw_only=True, omit_defaults=True, gc=False):
    t: float = 0.0  # in a History: seconds since the run began
    rank: int = 0  # of the process that wrote it, in a distributed job


def record(event: Event) -> None:
    """Append `event` to this process's journal."""
    if own := journal.current():
        own.write(msgspec.to_builtins(event), encode)


def encode(event: object) -> bytes:
    """A path that is not UTF-8 comes with lone surrogates, which JSON lines cannot hold."""
    try:
        return msgspec.json.encode(event)
    except UnicodeEncodeError:
        return msgspec.json.encode(json.loads(json.dumps(event, ensure_ascii=False).encode(errors="replace")))


# Written by the envs.


class LifeEvent(Event, kw_only=True):
    worker: int
    life: int


class Born(LifeEvent, kw_only=True):
    pid: int
    pid_space: str = ""  # the PID namespace in which `pid` holds
    wall: float = 0.0


class EnvEvent(LifeEvent, kw_only=True):
    sub_env: int = 0
    agent: int = 0


class Reset(EnvEvent, kw_only=True):
    position: int  # steps that this sub-env and agent have produced in this life
    line: str = ""  # of the script that asked for it, where resets are on a budget


class Stepped(EnvEvent, kw_only=True):
    """An env's first good step: of all, after a fault, or in the heal phase."""

    healed: bool = False
    printed: int = 0  # bytes of output before it


class Fault(EnvEvent, kw_only=True):
    kind: Kind
    at: Site = "step"
    n: int = 1
    seconds: float | None = None
    entry: int | None = None  # its index in the plan
    position: int = 0
    produced: int = 0  # steps of the whole life
    printed: int = 0  # bytes of output before it
    message: str = ""  # of the error that it raised
    headline: str = ""  # the start of that message, up to the worker's number: a log may cut the rest off

    @property
    def nature(self) -> FaultKind:
        return KINDS[self.kind]

    @property
    def is_hit(self) -> bool:
        """A running driver has to get over it, or fail on it. One at `close` asks only for a clean shutdown."""
        return self.at == "learner" or (self.at != "close" and self.worker != 0)

    @property
    def is_blow(self) -> bool:
        """A hit that does more than delay its worker."""
        return self.is_hit and not self.nature.passes

    def __str__(self) -> str:
        if self.at == "learner":
            return f"{self.kind} in the learner, at update {self.n} (t={self.t:.2f} s)"
        if self.at == "idle":
            who = f"worker {self.worker}, life {self.life}" if self.worker else "the driver"
            return f"{self.kind} after iteration {self.n}, {who} (t={self.t:.2f} s)"
        return f"{self.kind} at {self.at} {self.n}, worker {self.worker}, life {self.life} (t={self.t:.2f} s)"


class EnvClosed(EnvEvent, kw_only=True):
    produced: int


class Counted(Event, kw_only=True):
    """An env has taken this many more steps."""

    worker: int
    steps: int
    rows: int = 1  # of a batch, which took them together; `worker` is its first


class Episode(Event, kw_only=True):
    worker: int
    returns: list[float | None]  # raw, for each agent; None if it was not finite
    length: int
    steps: int  # as in Counted
    cut: bool = False  # a reset came before the env had ended it
    last: int = 0  # a digest of its last observation


class EvalReset(Event):
    """An evaluation env was reset."""


class EvalEpisode(Event, kw_only=True):
    agent: int
    total: float | None  # None if it was not finite
    abandoned: float | None = None  # for one that the target left unfinished: how many seconds before, it began


# Written by adapters.


class Published(Event, kw_only=True):
    """The learner made new weights available. `weights` is any fingerprint of their values."""

    version: int
    weights: str


class Delivered(Event, kw_only=True):
    """A worker's samples reached the learner."""

    worker: int
    pid: int
    steps: int = 0  # transitions: one for each agent in a step
    weights: str | None = None  # the fingerprint of the weights that sampled them
    segments: list[tuple[int, int, int, int]] = []  # unbroken runs: sub-env, agent, first position, length
    finite: bool = True  # whether every observation and reward among them is


class Dropped(Event, kw_only=True):
    worker: int
    pid: int
    steps: int


class WorkerFailed(Event, kw_only=True):
    """The target noticed a failure, and said this."""

    worker: int
    error: str


class Restored(Event, kw_only=True):
    """An entry of the target's own restoration history."""

    worker: int
    pid: int
    version: int = 0  # of the weights that were current then


class Callback(Event, kw_only=True):
    """The user's "workers recreated" callback named this worker."""

    worker: int
    pid: int | None = None


class Saved(Event, kw_only=True):
    state: dict[str, Any]  # counters, and fingerprints of arrays


class Resumed(Event, kw_only=True):
    state: dict[str, Any]


# Written by the driver.


class Started(Event, kw_only=True):
    """A driver began. There is one more after each resume."""

    algorithm: str = "none"
    witnesses: tuple[Witness, ...] = ()
    script: bool = False  # it is one: it runs to its own end, with no iterations and no heal phase
    first_worker: int = 1  # the number that the target's own messages give worker 1

    @property
    def delivers(self) -> bool:
        """It records a `Delivered` when a worker's samples reach the learner."""
        return "steps" in self.witnesses or "weights" in self.witnesses


class Refused(Event, kw_only=True):
    """The scenario is bad input for this target."""

    error: str
    key: str = ""
    cause: str = ""


class Iteration(Event, kw_only=True):
    n: int
    env_steps: int
    train_return: float | None = None
    weights_finite: bool | None = None
    restarts: int | None = None


class Evaluated(Event, kw_only=True):
    episodes: int  # asked for
    finished: int  # by the agent that finished the fewest
    eval_return: float | None
    env_steps: int
    purpose: Purpose = "score"


class SaverTried(Event, kw_only=True):
    seen: SaverSeen


class LoggerTried(Event, kw_only=True):
    """What the target's logger left after a resume with other metrics."""

    logged: list[dict[str, float]]  # what it was given, row by row
    rows: dict[str, int]  # in each log
    tables: dict[str, list[dict[str, str]]]  # the rows of each log that holds its values as text
    problems: tuple[str, ...] = ()  # as in LogsRead


class SaverChecked(Event, kw_only=True):
    """In place of `SaverTried`, earlier releases stored their judgement."""

    finding: Finding


class LoggerChecked(Event, kw_only=True):
    """The same for `LoggerTried`."""

    finding: Finding


class Strike(Event, kw_only=True):
    """The moment has come for an entry of the plan that the supervisor fires."""

    entry: int
    n: int


class Healing(Event):
    """Training is over, and faults stop."""


class Failed(Event, kw_only=True):
    """The target raised this."""

    error: str


class Closing(Event):
    """The target is asked to close."""


class Closed(Event, kw_only=True):
    error: str | None = None


# Written by the supervisor.


class Launched(Event):
    """The run's clock starts."""


class Struck(Event, kw_only=True):
    """The answer to a Strike."""

    entry: int
    hit: bool


class Enough(Event):
    """The evidence is in, so the run ends here. A probe may write this too."""


class Stopped(Event):
    """The script has used up budget.env_steps. Its env probe may write this too."""


class TimedOut(Event, kw_only=True):
    phase: Phase
    seconds: float


class Exited(Event, kw_only=True):
    """The driver, or the user's script, ended. A negative code is a signal."""

    pid: int
    code: int


class Leaked(Event, kw_only=True):
    pid: int
    command: str


class LogsRead(Event, kw_only=True):
    """The target's result logs, as a driver left them."""

    rows: dict[str, int]
    problems: tuple[str, ...] = ()  # each damaged record, and each row that was lost or changed since the last reading


class Ended(Event):
    """The supervisor saw the run to its end."""


HarnessEvent = (
    Born | Reset | Stepped | Fault | EnvClosed | Counted | Episode | EvalReset | EvalEpisode
    | Published | Delivered | Dropped | WorkerFailed | Restored | Callback | Saved | Resumed
    | Started | Refused | Iteration | Evaluated | SaverTried | LoggerTried | SaverChecked | LoggerChecked
    | Strike | Healing | Failed | Closing | Closed
    | Launched | Struck | Enough | Stopped | TimedOut | Exited | Leaked | LogsRead | Ended
)  # fmt: skip
