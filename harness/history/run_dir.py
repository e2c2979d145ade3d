"""The files of a run directory."""

import os
from pathlib import Path

import msgspec

from faulty_envs.journal import JOURNALS
from harness.history.events import AnyEvent, Event
from harness.history.model import History
from harness.scenario.model import Job

FORMAT = 1
MANIFEST = "run.json"
VERDICT = "verdict.json"
OUTPUT = "output.txt"
REPORT = "report.html"
TARGET_FILES = "target"
REGISTRY = "registry"

_TEXT_LIMIT = 256 * 1024
_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(AnyEvent)


class RunDirError(ValueError):
    """Not a run directory, or a damaged one."""


class _Versioned(msgspec.Struct):
    format: int


def manifest(job: Job) -> bytes:
    return msgspec.json.format(msgspec.json.encode({"format": FORMAT, **msgspec.structs.asdict(job)})) + b"\n"


def read_job(run: Path) -> Job:
    path = run / MANIFEST
    try:
        raw = path.read_bytes()
        if (found := msgspec.json.decode(raw, type=_Versioned).format) != FORMAT:
            raise RunDirError(f"{path}: format: this release reads version {FORMAT}, not {found}; upgrade rl-harness")
        return msgspec.json.decode(raw, type=Job)
    except OSError as error:
        raise RunDirError(f"{run}: not a run directory: cannot read {MANIFEST}: {error.strerror}") from None
    except msgspec.DecodeError as error:
        raise RunDirError(f"{path}: damaged: {error}") from None


def read_history(run: Path) -> History:
    return History(read_job(run).scenario, JournalTail(run).read(), read_text(run / OUTPUT))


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


class JournalTail:
    """Each `read` gives the whole lines that are new, so a torn last line is simply never read."""

    def __init__(self, run: Path) -> None:
        self._folder = run / JOURNALS
        self._offsets: dict[str, int] = {}

    def read(self) -> list[Event]:
        events: list[Event] = []
        try:
            names = sorted(name for name in os.listdir(self._folder) if name.endswith(".jsonl"))
        except OSError as error:
            raise RunDirError(f"{self._folder}: cannot be read: {error.strerror}") from None
        for name in names:
            path, offset = os.path.join(self._folder, name), self._offsets.get(name, 0)
            if os.stat(path).st_size > offset:
                with open(path, "rb") as file:
                    file.seek(offset)
                    raw = file.read()
                whole = raw.rfind(b"\n") + 1
                events += _decode(raw[:whole], path)
                self._offsets[name] = offset + whole
        events.sort(key=lambda event: event.t)  # stable, so each process keeps its own order
        return events


def _decode(lines: bytes, path: str) -> list[Event]:
    try:
        return _decoder.decode_lines(lines)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise RunDirError(f"{path}: damaged: {error}") from None
