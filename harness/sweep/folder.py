"""A sweep's folder. A run appears in it whole or not at all, so that each counts once and a sweep can resume."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from harness.history.run_dir import read_job
from harness.runner.folders import safe_name
from harness.scenario.loading import changed
from harness.scenario.model import Job, ScenarioError
from harness.storage.atomic import retry_while_held
from harness.sweep.records import FORMAT, Record, record_of

_MARK = "sweep.json"


class Unit(NamedTuple):
    job: Job
    twin: bool

    @property
    def name(self) -> str:
        return f"{safe_name(self.job.scenario.name)}{'.twin' if self.twin else ''}.{self.job.scenario.seed}"


def units(jobs: list[Job], seeds: range, twins: bool) -> list[Unit]:
    """Seed by seed, so that a sweep that is cut short has some of every scenario."""
    names = Counter(safe_name(job.scenario.name).lower() for job in jobs)
    found = []
    for job in jobs:
        if names[safe_name(job.scenario.name).lower()] > 1:
            raise ScenarioError(
                f"{job.source}: name: another scenario of the sweep has a name like {job.scenario.name!r}"
            )
    for seed in seeds:
        for job in jobs:
            found.append(Unit(changed(job, seed=seed), False))
            if twins and job.scenario.faults.kinds:
                expect = replace(job.scenario.expect, outcome="recovers", min_faults=None, checks=())
                found.append(Unit(changed(job, seed=seed, faults={}, expect=expect), True))
    return found


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._runs, self.scratch = path, path / "runs", path / "unfinished"
        if not (path / _MARK).exists():
            if taken := [name for name in ("runs", "unfinished", "results.json") if (path / name).exists()]:
                raise ScenarioError(f"{path}: holds {taken[0]}, but is no sweep's folder; choose another --out")
            (path / _MARK).write_text(json.dumps({"format": FORMAT}) + "\n")
        self.tidy()
        self._runs.mkdir(exist_ok=True)

    def tidy(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)

    def run_of(self, record: Record) -> Path | None:
        return self._runs / record.run if record.run else None

    def finished(self, unit: Unit) -> Record | None:
        run = self._runs / unit.name
        if not run.exists():
            return None
        if msgspec.json.encode(read_job(run).scenario) != msgspec.json.encode(unit.job.scenario):
            raise ScenarioError(f"{run}: was run with another version of {unit.job.source}; choose another --out")
        return record_of(run, unit.twin)

    def accept(self, unit: Unit, run: Path) -> Record:
        place = self._runs / unit.name
        retry_while_held(lambda: os.rename(run, place), run)
        return record_of(place, unit.twin)
