"""What the probes of envs, updates and exceptions write from inside a script."""

from typing import Literal

import msgspec

from harness.history.events import Event


class ScriptBegan(Event, kw_only=True):
    """A Python process with no other above it has its probes."""

    pid: int


class EnvSeen(Event, kw_only=True):
    """A process began to use envs of this kind."""

    name: str  # as the scenario's `env` would name it
    interface: Literal["gymnasium", "vector", "batched", "rsl_rl", "torchrl", "parallel", "aec", "reward"]
    agents: int
    rows: int = 1


class EnvMade(Event, kw_only=True):
    """Only in the twin that looks for envs that are asked for their spaces alone."""

    path: int  # stands for the call stack


class EnvUsed(Event, kw_only=True):
    path: int | None  # as it was made; None if that was in another process


class CloseBegan(Event, kw_only=True):
    worker: int
    pid: int


class CloseEnded(Event, kw_only=True):
    worker: int
    pid: int
    # "interrupted" is by Ctrl-C, or by a signal handler that exits.
    how: Literal["returned", "raised", "interrupted"] = "returned"


class NotFinite(Event, kw_only=True):
    """The first such value in a process."""

    worker: int
    what: Literal["observation", "reward", "action"]
    taken: bool = False  # the env's call returned, so it did not refuse the action


class Update(Event, kw_only=True):
    """One step of a torch optimizer."""

    pid: int
    optimizer: int  # counted in each process
    finite: bool | None


class WrongCode(Event, kw_only=True):
    """A baseline's run used a file of today's, or an installed copy that may be of either side."""

    path: str
    installed: bool

    def told_of(self, who: str) -> str:
        if self.installed:
            return f"{self.path} is an installed copy that cannot serve both sides; use `pip install -e`"
        return f"{who} used today's {self.path}; reach it by a relative path or an import"


class Error(msgspec.Struct, kw_only=True):
    kind: str
    message: str
    injected: bool
    deliberate: bool  # a `raise` statement made it, and not a call that happened to fail

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}" if self.message else self.kind


class ProcessEnded(Event, kw_only=True):
    """Its main thread is done. The process may yet wait for others."""

    pid: int
    top: bool
    errors: list[Error]  # what ended it, and then the causes


_OfEnvs = EnvSeen | EnvMade | EnvUsed | CloseBegan | CloseEnded | NotFinite
ProbeEvent = ScriptBegan | _OfEnvs | Update | WrongCode | ProcessEnded
