"""What all the processes of a run must agree on, as one small file for each fact."""

from __future__ import annotations

import os
import zlib
from contextlib import suppress

FOLDER = "ledger"


class Ledger:
    def __init__(self, run: str) -> None:
        self._folder = os.path.join(run, FOLDER)

    def note_made(self, path: str) -> None:
        """The run made this in a folder that it shares with others, so it may change it, and it goes afterwards."""
        self._note("made", path)

    def has_made(self, path: str) -> bool:
        return self._has("made", path)

    def made(self) -> list[str]:
        """A folder comes before what it holds."""
        paths = []
        with suppress(FileNotFoundError):
            for name in os.listdir(self._folder):
                if name.startswith("made-"):
                    with open(os.path.join(self._folder, name), "rb") as file:
                        paths.append(os.fsdecode(file.read()))
        return sorted(filter(None, paths))

    def note_address(self, host: str, address: str) -> None:
        """A name server gave this answer. The next one may differ."""
        self._note("address", f"{host} {address}")

    def has_address(self, host: str, address: str) -> bool:
        return self._has("address", f"{host} {address}")

    def answer(self, question: str, allowed: bool) -> None:
        self._note("yes" if allowed else "no", question)

    def answer_to(self, question: str) -> bool | None:
        return True if self._has("yes", question) else False if self._has("no", question) else None

    def _note(self, kind: str, fact: str) -> None:
        os.makedirs(self._folder, exist_ok=True)
        with suppress(FileExistsError), open(self._file(kind, fact), "xb") as file:
            file.write(os.fsencode(fact))

    def _has(self, kind: str, fact: str) -> bool:
        return os.access(self._file(kind, fact), os.F_OK)

    def _file(self, kind: str, fact: str) -> str:
        # hashlib would load OpenSSL into every process.
        data = os.fsencode(os.path.normcase(fact))
        return os.path.join(self._folder, f"{kind}-{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}")
