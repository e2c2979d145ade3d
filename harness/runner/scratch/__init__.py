"""Run a script where it cannot change the user's files, and where its earlier output cannot change the verdict.

What is output is learnt from the script. If it writes where the mirror shows old files, the attempt is thrown away,
and it starts again without them.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from faulty_envs.journal import JOURNALS
from faulty_envs.probes.files.names import is_module, may_be_checkpoint
from harness.history import events as ev
from harness.history.file_events import FileRead, FileWritten, TempMade, WriteStopped, is_relative, written_paths
from harness.history.probe_events import Update
from harness.history.run_dir import JournalTail
from harness.runner.scratch.allowed import fence_settings
from harness.runner.scratch.mirror import Mirror
from harness.runner.scratch.outputs import Outputs
from harness.runner.script import WORK, Probes, home, run_script
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job, ScenarioError

SCRATCH = "scratch"
_MOST_ATTEMPTS = 6
_LINGER_SECONDS = 1.0  # one save often writes several files, and each restart costs a start


@dataclass(frozen=True)
class Scratch:
    """What one attempt runs with."""

    job: Job
    mirror: Mirror
    probes: dict[str, Any]  # the file probe, with its fence
    watcher: Watcher


def run_in_scratch(
    job: Job, run_folder: Path, probes: Probes, *, written: Iterable[str] = (), watcher: Watcher | None = None
) -> list[str]:
    """Like `run_script`. `written` is what an earlier run wrote, and the answer is the same for a later one."""

    def attempt(scratch: Scratch) -> None:
        others = {name: settings for name, settings in probes.items() if name not in scratch.probes}
        run_script(scratch.job, run_folder, scratch.probes | others, cwd=scratch.mirror.home, watcher=scratch.watcher)

    return in_scratch(job, run_folder, attempt, written=written, watcher=watcher)


def file_probe(job: Job, run_folder: Path) -> dict[str, Any]:
    """For a run in the user's own folder: it journals, and stops nothing."""
    return {"files": {"home": str(home(job).resolve()), "work": str(run_folder.absolute() / WORK)}}


def in_scratch(
    job: Job,
    run_folder: Path,
    attempt: Callable[[Scratch], None],
    *,
    written: Iterable[str] = (),
    watcher: Watcher | None = None,
) -> list[str]:
    """Call `attempt`, which may start the script any number of times, until one is not misled by old output."""
    run_folder, real_home = run_folder.resolve(), home(job).resolve()
    lessons = _Lessons(real_home, set(written), list(_named_files(job, real_home)))
    before = _contents(run_folder)
    for attempts_left in reversed(range(_MOST_ATTEMPTS)):
        mirror = Mirror(real_home, run_folder / SCRATCH)
        learner = _Learner(lessons, mirror, watcher, may_restart=attempts_left > 0)
        try:
            _build(mirror, lessons.outputs(), job)
            with suppress(_Outdated):
                attempt(Scratch(_in_mirror(job, mirror), mirror, _guarded(mirror, run_folder), learner.see))
        finally:
            events = JournalTail(run_folder).read()
            mirror.remove()
            _remove(Path(event.path) for event in events if isinstance(event, TempMade))
        if not learner.asks_for_another(events):
            break
        _remove(_contents(run_folder) - before)
    return sorted(lessons.written)


class _Outdated(Exception):
    """Ends an attempt."""


@dataclass
class _Lessons:
    home: Path
    written: set[str]
    named: list[Path]
    suspects: frozenset[str] = frozenset()  # checkpoints that it read before it gave up
    cautious: bool = False

    def outputs(self) -> Outputs:
        return Outputs(self.home, self.written | (set() if self.cautious else self.suspects), self.named, self.cautious)


class _Learner:
    def __init__(self, lessons: _Lessons, mirror: Mirror, watcher: Watcher | None, may_restart: bool) -> None:
        self._lessons, self._mirror, self._watcher, self._may_restart = lessons, mirror, watcher, may_restart
        self._outdated_at: float | None = None

    def see(self, events: Sequence[ev.Event]) -> None:
        self._learn(events)
        if self._may_restart and self._outdated_at and time.monotonic() > self._outdated_at + _LINGER_SECONDS:
            raise _Outdated
        if self._watcher:
            self._watcher(events)

    def asks_for_another(self, events: Sequence[ev.Event]) -> bool:
        self._learn(events)
        return self._may_restart and (self._outdated_at is not None or self._learn_from_an_idle_end(events))

    def _learn(self, events: Sequence[ev.Event]) -> None:
        paths = set(written_paths(event for event in events if isinstance(event, FileWritten)))
        for event in events:
            if isinstance(event, WriteStopped) and (path := self._mirror.through_a_link(Path(event.path))):
                paths.add(path)
        if not paths <= self._lessons.written:
            self._lessons.written |= paths
            if not self._outdated_at and self._mirror.is_outdated_by(self._lessons.outputs()):
                self._outdated_at = time.monotonic()

    def _learn_from_an_idle_end(self, events: Sequence[ev.Event]) -> bool:
        """A script that ends before it does any work may have missed an input, or found yesterday's job finished."""
        signs = (ev.Exited, Update, ev.Stepped, ev.Fault, WriteStopped)
        end = next((event for event in events if isinstance(event, signs)), None)
        if not isinstance(end, ev.Exited) or self._lessons.cautious:
            return False
        old = {event.path for event in events if isinstance(event, FileRead) and event.old}
        suspects = frozenset(path for path in old if may_be_checkpoint(path) and is_relative(path))
        named = {Path(os.path.relpath(path, self._lessons.home)).as_posix() for path in self._lessons.named}
        if suspects - named and not self._lessons.suspects:
            self._lessons.suspects = suspects - named
            return True
        self._lessons.cautious = end.code > 0 and self._mirror.left_something_out
        return self._lessons.cautious


def _build(mirror: Mirror, outputs: Outputs, job: Job) -> None:
    try:
        mirror.build(outputs)
    except OSError as error:
        raise ScenarioError(f"{job.source}: cannot mirror {mirror.real_home} in a scratch folder: {error}") from None


def _guarded(mirror: Mirror, run_folder: Path) -> dict[str, Any]:
    settings = {
        "home": str(mirror.home),
        "work": str(run_folder / WORK),
        "mirror": [str(mirror.top), str(mirror.original)],
        "fence": fence_settings(run_folder, mirror.real_home),
    }
    return {"files": settings}


def _named_files(job: Job, real_home: Path) -> Iterator[Path]:
    """As in `train.py`, `--config=exp/a.json` and `sh -c "python train.py"`."""
    for word in (*job.scenario.command, *job.scenario.resume_command):
        for part in {word, word.rpartition("=")[2], *word.split()}:
            if os.path.isfile(real_home / part):
                yield Path(os.path.normpath(real_home / part))


def _in_mirror(job: Job, mirror: Mirror) -> Job:
    """A script that is named by its full path would write beside its original."""

    def moved(word: str) -> str:
        if not (os.path.isabs(word) and is_module(word)):
            return word
        real = Path(word).resolve()
        has_a_copy = real.is_relative_to(mirror.real_home) and mirror.copy_of(real).exists()
        return str(mirror.copy_of(real)) if has_a_copy else word

    command, resume_command = (
        tuple(map(moved, words)) for words in (job.scenario.command, job.scenario.resume_command)
    )
    scenario = msgspec.structs.replace(job.scenario, command=command, resume_command=resume_command)
    return msgspec.structs.replace(job, scenario=scenario)


def _contents(run_folder: Path) -> set[Path]:
    return {*run_folder.iterdir(), *(run_folder / JOURNALS).iterdir()}


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            with suppress(OSError):
                path.unlink()
