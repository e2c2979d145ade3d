"""The sizes of a finished run's evidence, so that a copy that lost some of it is not judged as if it were whole."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from faulty_envs.journal import JOURNALS, OUTPUT
from faulty_envs.kinds import KINDS
from harness.history.audit_archive import ARCHIVE, REQUEST
from harness.history.journals import RunDirError
from harness.history.output import text_files
from harness.history.run_dir import TWINS, VERDICT, read_job

SEAL = "evidence.json"


class _Seal(msgspec.Struct, kw_only=True):
    version: int = 1
    sizes: dict[str, int]


def seal(run: Path) -> None:
    sizes = _sizes(run)
    (run / SEAL).write_bytes(msgspec.json.encode(_Seal(sizes=sizes)))


def _sizes(run: Path) -> dict[str, int]:
    scenario = read_job(run).scenario
    logs_are_read = scenario.expect.outcome == "fails_fast" or any(KINDS[kind].spoil for kind in scenario.faults.kinds)
    files = _evidence_files(run, with_logs=logs_are_read)
    # A name that is not UTF-8 cannot go into JSON as it is.
    return {path.relative_to(run).as_posix().encode(errors="replace").decode(): path.stat().st_size for path in files}


def _evidence_files(run: Path, with_logs: bool) -> Iterator[Path]:
    """What checks read, in a run and its twins."""
    yield from sorted(run.glob(f"{JOURNALS}/*.jsonl"))
    for name in (OUTPUT, REQUEST, ARCHIVE):
        yield from run.glob(name)
    yield from text_files(run) if with_logs else ()
    for twin in sorted(run.glob(f"{TWINS}/*")):
        yield from _evidence_files(twin, with_logs)


def lost_evidence(run: Path) -> list[str]:
    """One line for each file that has gone, or shrunk, since the run ended."""
    if not (run / SEAL).exists():
        return _torn_journals(run) if (run / VERDICT).exists() else []
    now = _sizes(run)
    return [
        f"{name} was cut short, to {now[name]:,} of {size:,} bytes" if name in now else f"{name} is gone"
        for name, size in _read(run / SEAL).sizes.items()
        if now.get(name, 0) < size
    ]


def _read(path: Path) -> _Seal:
    try:
        found = msgspec.json.decode(path.read_bytes(), type=_Seal)
    except (OSError, msgspec.DecodeError) as error:
        raise RunDirError(f"{path}: damaged: {error}") from None
    if found.version != 1:
        raise RunDirError(f"{path}: version: this release reads 1, not {found.version}; upgrade rl-harness")
    return found


def _torn_journals(run: Path) -> list[str]:
    """All that can be told of a run from before seals. Each line was one write, so the run itself tore none."""
    journals = sorted(run.glob(f"{JOURNALS}/*.jsonl"))
    torn = [path for path in journals if path.read_bytes()[-1:] not in (b"", b"\n")]
    return [f"{JOURNALS}/{path.name} was cut short in the middle of a line" for path in torn]
