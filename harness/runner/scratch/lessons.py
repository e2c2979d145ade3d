"""Learn from a script which of the user's files are its output and which it needs, and when it must start again."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from faulty_envs.probes.file_names import family, may_be_checkpoint
from harness.history import events as ev
from harness.history.file_events import (
    FileMissed,
    FileNeeded,
    FileRead,
    FileWritten,
    WriteStopped,
    is_relative,
    written_paths,
)
from harness.history.preempt_events import Interrupted
from harness.history.probe_events import ProcessEnded, Update
from harness.history.run_dir import read_text
from harness.runner.scratch import places
from harness.runner.scratch.mirror import Mirror
from harness.runner.scratch.outputs import Hiding, Outputs

_LINGER_SECONDS = 1.0  # one save often writes several files, and each restart costs a start
_NEIGHBOUR = re.compile(r"(?:\.\.[/\\]+)+([\w.-]+)")  # as in ../assets/robot.xml
_NEEDS_ONE_BY_ONE = 3  # after that, a script gets its whole project


@dataclass(frozen=True)
class Lessons:
    """What one run has shown, so that its twins need not find it out again."""

    written: frozenset[str] = frozenset()
    needed: frozenset[Path] = frozenset()  # too large to copy unasked
    is_sharing: bool = False  # it adds files to a folder such as /tmp

    def __or__(self, other: "Lessons") -> "Lessons":
        return Lessons(self.written | other.written, self.needed | other.needed, self.is_sharing or other.is_sharing)


class Outdated(Exception):
    """Ends an attempt."""


class Attempts:
    """All the attempts at one run, and what they have shown. `named` are the files that its command names."""

    def __init__(self, lessons: Lessons, named: list[Path], output: Path, earlier_output: Sequence[str]) -> None:
        self.lessons, self._named, self._output = lessons, named, output
        self._earlier_output = earlier_output
        self._suspects: frozenset[str] = frozenset()  # checkpoints that it read before it gave up
        self._hiding = Hiding.FOLDERS
        self._outdated_at: float | None = None

    def begin(self, mirror: Mirror, may_restart: bool) -> None:
        self._mirror, self._may_restart, self._outdated_at = mirror, may_restart, None

    def outputs(self) -> Outputs:
        written = self.lessons.written | (self._suspects if self._hiding is Hiding.FOLDERS else frozenset())
        return Outputs(
            self._mirror.real_home,
            written,
            certain=self._earlier_output,
            named=self._named,
            needed=self.lessons.needed,
            trunk=self._mirror.trunk,
            caches=places.caches(),
            hiding=self._hiding,
        )

    def see(self, events: Sequence[ev.Event]) -> None:
        self._learn(events)
        if self._may_restart and self._outdated_at and time.monotonic() > self._outdated_at + _LINGER_SECONDS:
            raise Outdated

    def asks_for_another(self, events: Sequence[ev.Event]) -> bool:
        """`events` are all those of an attempt that is over."""
        self._learn(events)
        if not self._may_restart:
            return False
        ways = (self._learn_from_an_idle_end, self._learn_from_a_crash, self._learn_from_a_miss)
        return self._outdated_at is not None or any(learn(events) for learn in ways)

    def _learn(self, events: Sequence[ev.Event]) -> None:
        stops = [event for event in events if isinstance(event, WriteStopped)]
        written = set(written_paths(event for event in events if isinstance(event, FileWritten)))
        written.update(
            filter(None, (self._mirror.through_a_link(Path(stop.path)) for stop in stops if not stop.shared))
        )
        needed = {self._mirror.original_of(Path(event.path)) for event in events if isinstance(event, FileNeeded)}
        if len(self.lessons.needed | needed) > _NEEDS_ONE_BY_ONE and not needed <= self.lessons.needed:
            needed.add(self._mirror.real_home)
        known = self.lessons
        self.lessons |= Lessons(frozenset(written), frozenset(needed), any(stop.shared for stop in stops))
        if self.lessons == known or self._outdated_at:
            return
        if self.lessons.is_sharing != known.is_sharing or self._mirror.is_outdated_by(self.outputs()):
            self._outdated_at = time.monotonic()

    def _learn_from_an_idle_end(self, events: Sequence[ev.Event]) -> bool:
        """A script that ends before it does any work may have found yesterday's job finished."""
        if not _is_idle(events) or self._suspects or self._hiding is not Hiding.FOLDERS:
            return False
        old = {event.path for event in events if isinstance(event, FileRead) and event.old}
        named = {Path(os.path.relpath(path, self._mirror.real_home)).as_posix() for path in self._named}
        self._suspects = frozenset(path for path in old - named if may_be_checkpoint(path) and is_relative(path))
        return bool(self._suspects)

    def _learn_from_a_crash(self, events: Sequence[ev.Event]) -> bool:
        """A script that fails of itself may have missed an input."""
        if not _failed_of_itself(events):
            return False
        if self._mirror.left_something_out and self._hiding is Hiding.FOLDERS:
            self._hiding = Hiding.FAMILIES
            return True
        if needed := self._perhaps_needed():
            self.lessons = replace(self.lessons, needed=self.lessons.needed | needed)
            return True
        if self._mirror.left_something_out and _is_idle(events):
            self._hiding = Hiding.NOTHING
            return True
        return False

    def _learn_from_a_miss(self, events: Sequence[ev.Event]) -> bool:
        """What a script looks for, and never writes on its whole way to its end, is input."""
        endings = [event for event in events if isinstance(event, ev.Exited | ev.Stopped | ev.Enough | Interrupted)]
        is_whole = len(endings) == 1 and isinstance(endings[0], ev.Exited) and endings[0].code == 0
        if not is_whole or _is_idle(events) or self._hiding is not Hiding.FOLDERS or self._suspects:
            return False
        outputs = [family(path) for path in (*self.lessons.written, *self._earlier_output)]
        missed = (family(event.path) for event in events if isinstance(event, FileMissed) and event.path)
        if any(not any(f"{output}/".startswith(f"{path}/") for output in outputs) for path in missed):
            self._hiding = Hiding.FAMILIES
        return self._hiding is Hiding.FAMILIES

    def _perhaps_needed(self) -> set[Path]:
        """Native code reads unheard. So it gets all of the project, and the neighbours that its error names."""
        if not self._mirror.withheld:
            return set()
        neighbours, project = _NEIGHBOUR.findall(read_text(self._output)), self._mirror.real_home
        return {path for path in self._mirror.withheld if path.is_relative_to(project) or path.name in neighbours}


def _is_idle(events: Sequence[ev.Event]) -> bool:
    signs = (ev.Exited, Update, ev.Stepped, ev.Fault, WriteStopped)
    return isinstance(next((event for event in events if isinstance(event, signs)), None), ev.Exited)


def _failed_of_itself(events: Sequence[ev.Event]) -> bool:
    """Before any fault, or else of a missing file. Of several lives, only the first can show that."""
    hit = lacked_a_file = False
    for event in events:
        if isinstance(event, WriteStopped | ev.Enough | ev.Stopped):
            return False
        if isinstance(event, ev.Exited):
            return event.code > 0 and (lacked_a_file or not hit)
        hit |= isinstance(event, ev.Fault)
        if isinstance(event, ProcessEnded) and event.errors:
            lacked_a_file |= event.errors[0].kind == "FileNotFoundError"
    return False
