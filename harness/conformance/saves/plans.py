"""From what an undisturbed save did, list the faults to try, earliest first."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from harness.conformance.saves.model import Action, Moment, Operation, SaveFault
from harness.conformance.saves.python_calls import NEEDS_SPACE
from harness.system.launch import FORKS_SAFELY

T = TypeVar("T")

MAX_WRITES = 24
_MAX_FILES = 4
_MAX_PAUSES = 12
_WORDS: dict[Action, str] = {"kill": "killed", "full_once": "disk full once", "full": "disk full for good"}
_MOMENTS: dict[Moment, str] = {"before": "before", "during": "halfway through", "after": "after"}


@dataclass(frozen=True)
class SaveTrace:
    """An undisturbed save of new over old."""

    python: list[Operation]
    system: list[Operation] | None  # None without strace
    written: dict[str, int]  # the size of each file that it made or changed
    settled: set[int]  # the size of every file, before and after
    seconds: float
    changed_in_memory: list[str]  # old files that it changed in place through mmap, with no call to interrupt

    @property
    def native(self) -> bool:
        """Whether files got their bytes by some way other than Python's own writes."""
        return sum(operation.kind == "write" for operation in self.python) < sum(map(bool, self.written.values()))


def kills(trace: SaveTrace) -> Iterator[SaveFault]:
    for operation in _sample(trace.python):
        for moment in _moments(operation):
            # Without fork, a kill costs a new interpreter. Leave out those that find the disk as the last one did.
            changes_disk = moment != "before" and operation.kind not in ("sync", "close")
            if FORKS_SAFELY or changes_disk or (moment == "before" and trace.native):
                yield _at_python_call("kill", operation, moment)
    yield from (_at_system_call("kill", operation) for operation in _sample(trace.system or []))
    yield from _at_sizes("kill", trace)
    if trace.native and not FORKS_SAFELY:
        yield SaveFault("outside", "kill", label="killed from outside in mid-write")


def full_disks(trace: SaveTrace) -> Iterator[SaveFault]:
    for action in ("full_once", "full"):
        for operation in _sample(trace.python):
            if operation.kind in NEEDS_SPACE:
                yield from (_at_python_call(action, operation, m) for m in _moments(operation) if m != "after")
        for operation in _sample(trace.system or []):
            # Failing every later open would stop imports and reads too, which a full disk does not.
            if operation.kind in (NEEDS_SPACE if action == "full_once" else ("write", "sync")):
                yield _at_system_call(action, operation)
        yield from _at_sizes(action, trace)


def rivalries(trace: SaveTrace) -> Iterator[tuple[SaveFault, SaveFault]]:
    """Where to pause the first saver, and what befalls the second."""
    points = [(operation, moment) for operation in trace.python for moment in _moments(operation)[1:]]
    renames = [operation for operation in trace.python if operation.kind == "rename"]
    for operation, moment in _spread(points, _MAX_PAUSES):
        label = f"a second saver ran while the first was paused {_MOMENTS[moment]} {operation}"
        yield SaveFault("python", "pause", operation.number, moment, label=label), SaveFault("python")
    if trace.native:
        for operation in _spread(trace.system or [], _MAX_PAUSES // 2):
            label = f"a second saver ran while the first was paused at system call {operation}"
            yield SaveFault("strace", "pause", operation.number, call=operation.call, label=label), SaveFault("python")
    # A shared temporary name: the first saver publishes what the second has only begun.
    writes = [operation for operation in trace.python if operation.kind == "write"]
    if renames and (writes or sys.platform != "win32"):
        rival = (
            SaveFault("python", "kill", writes[0].number, "before") if writes else SaveFault("size_limit", "kill", 1)
        )
        label = f"a second saver was killed as it began to write, while the first was paused before {renames[0]}"
        yield SaveFault("python", "pause", renames[0].number, label=label), rival


def was_sampled(trace: SaveTrace) -> bool:
    return any(len(_sample(operations)) < len(operations) for operations in (trace.python, trace.system or []))


def _moments(operation: Operation) -> tuple[Moment, ...]:
    return ("before", "during", "after") if operation.call == "write" else ("before", "after")


def _at_python_call(action: Action, operation: Operation, moment: Moment) -> SaveFault:
    label = f"{_WORDS[action]} {_MOMENTS[moment]} {operation}, file operation {operation.number + 1}"
    return SaveFault("python", action, operation.number, moment, label=label)


def _at_system_call(action: Action, operation: Operation) -> SaveFault:
    label = f"{_WORDS[action]} {'before' if action == 'kill' else 'at'} system call {operation}"
    return SaveFault("strace", action, operation.number, call=operation.call, label=label)


def _at_sizes(action: Action, trace: SaveTrace) -> Iterator[SaveFault]:
    sizes = _spread(sorted(filter(None, set(trace.written.values()))), _MAX_FILES) if sys.platform != "win32" else []
    for limit in sorted({limit for size in sizes for limit in (0, size // 2, size - 1)}):
        yield SaveFault("size_limit", action, limit, label=f"{_WORDS[action]} in mid-write, at byte {limit} of a file")


def _sample(operations: list[Operation]) -> list[Operation]:
    writes = set(_spread([operation for operation in operations if operation.kind == "write"], MAX_WRITES))
    return [operation for operation in operations if operation.kind != "write" or operation in writes]


def _spread(items: Sequence[T], most: int) -> Sequence[T]:
    """At most `most`, evenly spaced, with the first and the last."""
    if len(items) <= most:
        return items
    return [items[round(n * (len(items) - 1) / (most - 1))] for n in range(most)]
