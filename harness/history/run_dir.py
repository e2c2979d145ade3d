"""The files of a run directory."""

import os
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from faulty_envs.journal import OUTPUT
from harness.history.journals import JournalTail, RunDirError
from harness.history.model import History
from harness.history.output import Output
from harness.scenario.model import UNLIMITED, Job

__all__ = ["OUTPUT", "JournalTail", "RunDirError"]

#: Version 2 added events, scenario keys and twins, which a run of version 1 simply lacks. Version 3 added the guard,
#: and an audit's recordings.
FORMAT = 3
MANIFEST = "run.json"
VERDICT = "verdict.json"
TWINS = "twins"
REPORT = "report.html"
TARGET_FILES = "target"
REGISTRY = "registry"

_TEXT_LIMIT = 256 * 1024


class _Versioned(msgspec.Struct):
    format: int


def manifest(job: Job) -> bytes:
    return msgspec.json.format(msgspec.json.encode({"format": FORMAT, **msgspec.structs.asdict(job)})) + b"\n"


def read_job(run: Path) -> Job:
    """To run it again. Before version 3, `scratch: false` was the default, and no choice of the user's."""
    version, job = _read_manifest(run)
    return job if version >= 3 else replace(job, scenario=replace(job.scenario, scratch=True))


def read_history(run: Path) -> History:
    version, job = _read_manifest(run)
    scenario = replace(job.scenario, twin=False) if version == 1 else job.scenario
    twins = {path.parent.name: partial(read_history, path.parent) for path in sorted(run.glob(f"{TWINS}/*/{MANIFEST}"))}
    return History(scenario, JournalTail(run).read(), Output(run / OUTPUT), twins, run)


def _read_manifest(run: Path) -> tuple[int, Job]:
    path = run / MANIFEST
    try:
        raw = path.read_bytes()
        if (found := msgspec.json.decode(raw, type=_Versioned).format) not in range(1, FORMAT + 1):
            cause = f"this release reads versions 1 to {FORMAT}, not {found}; upgrade rl-harness"
            raise RunDirError(f"{path}: format: {cause}")
        job = msgspec.json.decode(raw, type=Job)
    except OSError as error:
        raise RunDirError(f"{run}: not a run directory: cannot read {MANIFEST}: {error.strerror}") from None
    except msgspec.DecodeError as error:
        raise RunDirError(f"{path}: damaged: {error}") from None
    if found == 1 and job.scenario.is_script:  # it ran to its own end, whatever the budget said
        job = replace(job, scenario=replace(job.scenario, budget=replace(job.scenario.budget, env_steps=UNLIMITED)))
    return found, job


def read_text(path: Path) -> str:
    """A file that a target wrote: whole, or both ends of a large one. Empty if it is missing."""
    try:
        with path.open("rb") as file:
            raw = file.read(_TEXT_LIMIT)
            if os.fstat(file.fileno()).st_size > 2 * _TEXT_LIMIT:
                file.seek(-_TEXT_LIMIT, os.SEEK_END)
                raw += b"\n[...]\n"
            raw += file.read(_TEXT_LIMIT)
    except FileNotFoundError:
        return ""
    return raw.decode("utf-8", errors="replace").replace("\r\n", "\n")
