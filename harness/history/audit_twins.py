"""How an audit's measures get their twins.

    twin = ask_for_twin(history, "live", {"weights": {...}, "tape": {}})

While the audit runs, that starts the script and returns at once, so twins that are asked for together run side by side.
For a stored run, it finds the twin on disk. Either way, the first look at the twin waits for it.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from faulty_envs.probes import records
from harness.history import audit_archive, recordings, token_records
from harness.history import events as ev
from harness.history.journals import RunDirError
from harness.history.model import History, MissingTwin
from harness.history.probe_events import Error, ProcessEnded

_OUTPUT_SHOWN = 3000


class TwinRequest(msgspec.Struct):
    settings: dict[str, Any]  # by listener
    most_rows: int | None = None  # the twin is stopped once its envs have played so many


class Twin:
    """One run of the script. If a stored audit lacks it, or the part that is looked at, that raises `MissingTwin`."""

    def __init__(self, source: "TwinSource", role: str, request: TwinRequest) -> None:
        self._source, self.role, self.request = source, role, request

    @property
    def history(self) -> History:
        return self._source.history_of(self.role)

    @cached_property
    def rows(self) -> recordings.Rows:
        return recordings.read_rows(self._source.part_of(self.role, records.TAPE))

    @cached_property
    def calls(self) -> list[recordings.GradientCall]:
        return recordings.read_calls(self._source.part_of(self.role, records.GRADIENTS))

    @cached_property
    def uses(self) -> dict[str, recordings.LayerUse]:
        return recordings.read_uses(self._source.part_of(self.role, records.ESTIMATES))

    @cached_property
    def inputs(self) -> list[recordings.Batch]:
        return recordings.read_batches(self._source.part_of(self.role, records.INPUTS))

    @cached_property
    def chances(self) -> list[recordings.Batch]:
        return recordings.read_batches(self._source.part_of(self.role, records.CHANCES))

    @cached_property
    def pulls(self) -> list[recordings.Pull]:
        return recordings.read_pulls(self._source.part_of(self.role, records.PULLS))

    @cached_property
    def actions(self) -> recordings.Actions:
        return recordings.read_actions(self._source.part_of(self.role, records.ACTIONS))

    @cached_property
    def tokens(self) -> token_records.TokenRecords:
        return token_records.read(self._source.part_of(self.role, records.TOKENS))

    @property
    def ran_to_end(self) -> bool:
        return self._exit_code == 0

    @property
    def failed(self) -> bool:
        """A worker's error may leave the script waiting for ever."""
        return bool(self._exit_code or (self.history.of(ev.TimedOut) and self._errors))

    @property
    def error(self) -> Error | None:
        return self._errors[0] if self.failed and self._errors else None

    @property
    def failure(self) -> str:
        """In words, for one that failed."""
        return str(self.error or "an exit status that is not 0")

    @property
    def output(self) -> str:
        return self.history.output.tail(_OUTPUT_SHOWN)

    @property
    def _exit_code(self) -> int | None:
        """None if it was stopped."""
        exited = self.history.last(ev.Exited)
        return exited.code if exited and not self.history.of(ev.Enough) else None

    @property
    def _errors(self) -> list[Error]:
        return [ended.errors[0] for ended in self.history.of(ProcessEnded) if ended.errors]


class TwinSource(ABC):
    def __init__(self) -> None:
        self._asked: dict[str, Twin] = {}

    def ask(self, role: str, request: TwinRequest) -> Twin:
        if role not in self._asked:
            self._asked[role] = Twin(self, role, request)
            self.start(role, request)
        if self._asked[role].request != request:
            raise ValueError(f"two measures ask for a twin named {role!r}, with different settings")
        return self._asked[role]

    @abstractmethod
    def start(self, role: str, request: TwinRequest) -> None:
        """Called once for each role. It does not wait."""

    @abstractmethod
    def history_of(self, role: str) -> History: ...

    @abstractmethod
    def part_of(self, role: str, part: str) -> list[bytes]:
        """The files of one part of its recording."""


class StoredTwins(TwinSource):
    """A twin that was run with other settings counts as missing."""

    def __init__(self, audit: History) -> None:
        super().__init__()
        self._audit = audit
        self._folders: dict[str, Path] = {}

    def start(self, role: str, request: TwinRequest) -> None:
        folder = self._audit.stored_twin(role).folder if role in self._audit.twin_roles else None
        if folder and _stored_request(folder) == request:
            self._folders[role] = folder

    def history_of(self, role: str) -> History:
        if role not in self._folders:
            raise MissingTwin(role)
        return self._audit.stored_twin(role)

    def part_of(self, role: str, part: str) -> list[bytes]:
        files = audit_archive.read(self._folders[role], part) if role in self._folders else None
        if files is None:
            raise MissingTwin(role)
        return files


def _stored_request(twin: Path) -> TwinRequest | None:
    path = twin / audit_archive.REQUEST
    try:
        return msgspec.json.decode(path.read_bytes(), type=TwinRequest)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        raise RunDirError(f"{path}: damaged: {error}") from None


def ask_for_twin(history: History, role: str, settings: dict[str, Any], most_rows: int | None = None) -> Twin:
    """`role` names the twin's folder. To ask for it again gives the same twin."""
    history.twin_source = history.twin_source or StoredTwins(history)
    as_stored = msgspec.json.decode(msgspec.json.encode(settings))  # a tuple becomes a list
    return history.twin_source.ask(role, TwinRequest(as_stored, most_rows))
