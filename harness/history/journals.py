"""Read the journals of a run's processes, as they grow or once it is over."""

import os
from pathlib import Path

import msgspec

from faulty_envs.journal import JOURNALS
from harness.history.audit_events import AuditEvent
from harness.history.audit_format_2 import Format2AuditEvent
from harness.history.compare_events import CompareEvent
from harness.history.events import Event, HarnessEvent
from harness.history.file_events import FileEvent
from harness.history.language_events import LanguageEvent
from harness.history.options_events import OptionsEvent
from harness.history.preempt_events import PreemptEvent
from harness.history.probe_events import ProbeEvent

_OfTrials = PreemptEvent | AuditEvent | Format2AuditEvent | CompareEvent | OptionsEvent | LanguageEvent
AnyEvent = HarnessEvent | ProbeEvent | FileEvent | _OfTrials

_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(AnyEvent)


class RunDirError(ValueError):
    """Not a run directory, or a damaged one."""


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
