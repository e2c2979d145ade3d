"""A sweep's folder. A run appears in it whole or not at all, so that each counts once and a sweep can resume."""

import os
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from harness.history.run_dir import read_job
from harness.runner.folders import new_folder, safe_name
from harness.scenario.loading import changed
from harness.scenario.model import Job, ScenarioError
from harness.storage.atomic import atomic_write, retry_while_held
from harness.sweep.from_run import record_of
from harness.sweep.old_files import OldFiles
from harness.sweep.records import FORMAT, Record
from harness.sweep.sources import CodeWatch, Sources

RESULTS, BASELINE = "results.json", "against.json"
_MARK, _LOCK = "sweep.json", "sweep.lock"


class Unit(NamedTuple):
    job: Job
    twin: bool = False
    baseline: bool = False  # of the commit that the sweep is compared against

    @property
    def name(self) -> str:
        role = ".twin" if self.twin else ".baseline" if self.baseline else ""
        return f"{safe_name(self.job.scenario.name)}{role}.{self.job.scenario.seed}"


def units(jobs: list[Job], old_jobs: list[Job], seeds: range, twins: bool) -> list[Unit]:
    """Seed by seed: a sweep that is cut short has some of every scenario, and a busy hour slows both sides alike."""
    names = Counter(safe_name(job.scenario.name).lower() for job in jobs)
    found = []
    for job in jobs:
        if names[safe_name(job.scenario.name).lower()] > 1:
            cause = f"another scenario of the sweep has a name like {job.scenario.name!r}"
            raise ScenarioError(f"{job.source}: name: {cause}")
    for seed in seeds:
        found += [Unit(changed(job, seed=seed), baseline=True) for job in old_jobs]
        for job in jobs:
            found.append(Unit(changed(job, seed=seed)))
            if twins and job.scenario.trial == "faults" and job.scenario.faults.kinds:
                expect = replace(job.scenario.expect, outcome="recovers", min_faults=None, checks=())
                found.append(Unit(changed(job, seed=seed, faults={}, expect=expect), twin=True))
    return found


class _Mark(msgspec.Struct, kw_only=True):
    """What the folder's runs were made from."""

    format: int = FORMAT
    sources: Sources | None = None
    commit: str | None = None  # of the baseline's runs
    edited: str | None = None  # a file that changed while runs were made
    old_files: dict[str, OldFiles] = {}  # by scenario


@contextmanager
def open_folder(path: Path, sources: Sources, commit: str | None) -> Iterator["SweepFolder"]:
    """Held by a lock that ends with this process, however that dies."""
    if not (path / _MARK).exists():
        ours = "runs", "unfinished", RESULTS, BASELINE
        if taken := [name for name in ours if (path / name).exists()]:
            raise ScenarioError(f"{path}: holds {taken[0]}, but is no sweep's folder; choose another --out")
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(path / _LOCK, timeout=0))
        except Timeout:
            raise ScenarioError(f"{path}: another sweep is using it; wait for that, or choose another --out") from None
        except OSError as error:
            raise ScenarioError(f"{path}: cannot be written to: {error.strerror}") from None
        folder = SweepFolder(path, sources, commit)
        held.callback(folder.close)
        yield folder


class SweepFolder:
    def __init__(self, path: Path, sources: Sources, commit: str | None) -> None:
        self.path, self._runs, self.scratch = path, path / "runs", path / "unfinished"
        self._sources, self._commit = sources, commit
        self.edited: str | None = None
        self.old_files = defaultdict[str, OldFiles](OldFiles)
        self._knows_its_code = False
        if any(self._runs.glob("*")):
            self._take_over(self._read_mark())
        self._write_mark()
        self._watch = CodeWatch(self._sources)
        shutil.rmtree(self.scratch, ignore_errors=True)
        self._runs.mkdir(exist_ok=True)

    def close(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self._sources = self._sources.without_outputs()
        self._write_mark()

    def run_of(self, record: Record) -> Path | None:
        return self._runs / record.run if record.run else None

    def finished(self, unit: Unit) -> Record | None:
        run = self._runs / unit.name
        if not run.exists():
            return None
        stored = read_job(run)
        if not _same_scenario(stored, unit):
            raise ScenarioError(f"{run}: was run with another version of {unit.job.source}; choose another --out")
        if self._knows_its_code and not unit.baseline and stored.cwd != unit.job.cwd:
            raise ScenarioError(f"{run}: was run in {stored.cwd}, so on other code; go there, or choose another --out")
        if stored.earlier_output != self.old_files[unit.job.scenario.name].hidden:  # it may have resumed
            retry_while_held(lambda: os.rename(run, new_folder(self.scratch, "discarded") / run.name), run)
            return None
        return record_of(run, unit.twin)

    def prepared(self, unit: Unit) -> Unit:
        return unit._replace(job=self.old_files[unit.job.scenario.name].applied_to(unit.job))

    def finds_earlier_output(self, unit: Unit, run: Path) -> bool:
        """If so, no run of that scenario counts any more."""
        found = self.old_files[unit.job.scenario.name].learn_from(unit.job, run, self.scratch)
        if found:
            self._write_mark()
        return found

    def accept(self, unit: Unit, run: Path) -> Record:
        if not self.edited and (edited := self._watch.edited()):
            self.edited = edited
            self._write_mark()
        place = self._runs / unit.name
        retry_while_held(lambda: os.rename(run, place), run)
        return record_of(place, unit.twin)

    def _take_over(self, mark: _Mark) -> None:
        self._knows_its_code = mark.sources is not None
        if mark.sources is None:
            notice = "an earlier release made these runs and kept no record of their code, so it is taken to be today's"
            print(f"{self.path}: {notice}", file=sys.stderr)
        elif culprit := mark.edited or mark.sources.changed():
            raise ScenarioError(f"{self.path}: its runs were made before {culprit} changed; choose another --out")
        if mark.commit and self._commit not in (None, mark.commit):
            raise ScenarioError(f"{self.path}: its baseline is of commit {mark.commit[:12]}; choose another --out")
        self._commit = self._commit or mark.commit
        self.old_files.update(mark.old_files)

    def _read_mark(self) -> _Mark:
        path = self.path / _MARK
        try:
            mark = msgspec.json.decode(path.read_bytes(), type=_Mark)
        except (OSError, msgspec.DecodeError) as error:
            raise ScenarioError(f"{path}: damaged: {error}; choose another --out") from None
        if mark.format != FORMAT:
            raise ScenarioError(f"{path}: format: this release reads version {FORMAT}, not {mark.format}")
        return mark

    def _write_mark(self) -> None:
        mark = _Mark(sources=self._sources, commit=self._commit, edited=self.edited, old_files=dict(self.old_files))
        with atomic_write(self.path / _MARK, "wb") as file:
            file.write(msgspec.json.encode(mark))


def _same_scenario(job: Job, unit: Unit) -> bool:
    stored, now = job.scenario, unit.job.scenario
    if job.earlier_output:  # that takes a scratch folder, whatever the scenario says
        stored = replace(stored, scratch=now.scratch)
    if unit.baseline:  # its command may name the checkout, which is in a new place each time
        stored = replace(stored, command=now.command, resume_command=now.resume_command)
    return msgspec.json.encode(stored) == msgspec.json.encode(now)
