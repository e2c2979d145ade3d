"""Which lines of Python differ between the two sides."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from faulty_envs.probes.listeners.own_chance import checksum_of
from harness.history.compare_events import EditedFile, EditsFound


class FilePair(NamedTuple):
    """Either may be missing."""

    name: str
    old: Path
    new: Path


class _Source:
    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._bytes = path.read_bytes() if path.is_file() else b""
        self.lines = [line.decode(errors="replace").rstrip() for line in self._bytes.splitlines()]
        self.checksum = zlib.crc32(self._bytes)

    def code_among(self, indices: list[int]) -> list[int]:
        """As numbers of lines. None is code in a file that does not compile."""
        with suppress(SyntaxError, ValueError):
            numbers = set(_lines_of(compile(self._bytes, self.name, "exec", dont_inherit=True))) if indices else set()
            return [index + 1 for index in indices if index + 1 in numbers]
        return []


class Edits:
    def __init__(self, pairs: list[FilePair]) -> None:
        self.found = EditsFound(files=[], has_moved_lines=False)
        #: The settings of the listeners `lines`, for each side, and `own_chance`.
        self.to_trace: dict[str, list[dict[str, Any]]] = {"old": [], "new": []}
        self.shared_lines: list[int] = []
        for pair in pairs:
            self._add(pair.name, _Source(pair.old), _Source(pair.new))

    def _add(self, name: str, old: _Source, new: _Source) -> None:
        self.shared_lines += sorted({*map(checksum_of, old.lines)} & {*map(checksum_of, new.lines)})
        added, deleted, gone = list[int](), list[int](), list[str]()
        for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old.lines, new.lines).get_opcodes():
            if kind != "equal":
                added += range(new_start, new_end)
                deleted += range(old_start, old_end) if kind == "delete" else ()
                gone += old.lines[old_start:old_end]
        for side, source, indices in (("new", new, added), ("old", old, deleted)):
            if lines := source.code_among(indices):
                edited = EditedFile(path=name, checksum=source.checksum, lines=lines, is_old=side == "old")
                self.found.files.append(edited)
                self.to_trace[side].append({"name": source.name, "checksum": source.checksum, "lines": lines})
                self.found.has_moved_lines |= side == "new" and any(source.lines[line - 1] in gone for line in lines)


def _lines_of(code: CodeType) -> Iterator[int | None]:
    yield from (line for _, _, line in code.co_lines())
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines_of(constant)
