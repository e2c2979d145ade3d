"""What the caller, the sweep and its workers tell each other."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from harness.history.saver import SaverSeen

OperationKind = Literal["open", "write", "sync", "close", "rename", "remove", "create"]
Action = Literal["kill", "full_once", "full", "pause", "hold"]
Moment = Literal["before", "during", "after"]
Value = Literal["old", "new"]

EVERY_FILE = ""  # the path of a sync of the whole file system
DEFAULT_NAME, DEFAULT_TIMEOUT = "state", 30.0


@dataclass(frozen=True)
class Setup:
    root: str
    name: str
    timeout: float
    checks: tuple[str, ...]
    path_as_str: bool = False

    @property
    def subject(self) -> Path:
        return Path(self.root, "subject.pickle")

    @property
    def reply(self) -> Path:
        return Path(self.root, "reply.json")

    @property
    def work(self) -> Path:
        return Path(self.root, "work")

    @property
    def target(self) -> Path:
        return self.work / self.name

    def marker(self, name: Literal["killed", "paused", "resume", "strace"]) -> Path:
        """A file through which a worker that is killed or paused can still be heard."""
        return Path(self.root, "markers", name)


@dataclass(frozen=True)
class SweepReply:
    seen: SaverSeen | None = None
    error: str | None = None
    missing_module: str | None = None


@dataclass(frozen=True)
class Operation:
    """One file operation, and `number`, which finds it again when the save is repeated."""

    kind: OperationKind
    call: str
    number: int
    path: str
    destination: str | None = None
    synced: bool = False  # a write that returns only once it is on the disk, as under O_SYNC

    def __str__(self) -> str:
        paths = (self.path,) if self.destination is None else (self.path, self.destination)
        return f"{self.call}({', '.join(Path(path).name for path in paths)})"


@dataclass(frozen=True)
class SaveFault:
    """`number` counts Python's calls, or system calls named `call`, or the bytes that a file may reach."""

    tool: Literal["python", "strace", "size_limit", "outside"]
    action: Action | None = None  # None only watches
    number: int = 0
    moment: Moment = "before"
    call: str = ""
    label: str = ""


@dataclass
class SaveOutcome:
    """What became of one call of the saver."""

    returned: bool = False
    fired: bool = False
    error: str | None = None
    operations: list[Operation] = field(default_factory=list)
    mapped: list[str] = field(default_factory=list)  # the files that it mapped into memory
    seconds: float = 0.0


@dataclass(frozen=True)
class Loaded:
    """What became of one call of the loader."""

    value: Value | None = None
    error: str | None = None
    other: str = ""  # what it gave in place of either value

    def __str__(self) -> str:
        if self.error:
            return f"load raised {self.error}"
        return f"load gave {self.value}" if self.value else f"load gave neither old nor new, but {self.other}"
