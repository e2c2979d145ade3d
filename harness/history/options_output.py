"""All that a twin printed, wrote or sent to a tracker, as lines of text."""

import io
import os
import pickletools
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from faulty_envs.journal import OUTPUT
from faulty_envs.probes.listeners.options.command import RUN
from faulty_envs.probes.logs import begins_as_text
from harness.history import options_events as oe
from harness.history.model import History

_MOST_BYTES, _MOST_FILES, _MOST_LINES = 2**21, 300, 3000
_FOLDERS = ("scratch", "work", "trackers/mlruns")
# Hydra's record of the settings and the command; events, which the journal has; and torch's checksum of a whole save.
_PASSED_OVER = (".hydra", "__pycache__", ".tfevents.", "serialization_id")
_PICKLED_VALUES = ("INT", "LONG", "FLOAT", "UNICODE", "STRING", "BYTE")


class Document(NamedTuple):
    preamble: list[str]  # the lines from before the script began to work
    rest: list[str]


def documents(twin: History) -> Iterator[Document]:
    assert twin.folder
    began = twin.of(oe.WorkBegan)
    start = began[0].t if began else twin.seconds
    run = next((seen.run for seen in twin.of(oe.CommandSeen)), str(twin.folder))

    def of_text(data: bytes, preamble: int) -> Document:
        cut = data.rfind(b"\n", 0, preamble) + 1 if preamble < len(data) else len(data)
        early, late = (
            part.decode(errors="replace").replace(run, RUN).splitlines() for part in (data[:cut], data[cut:])
        )
        return Document(early, late if len(late) <= _MOST_LINES else late[: _MOST_LINES - 100] + late[-100:])

    yield of_text(_head(twin.folder / OUTPUT), began[0].printed if began else _MOST_BYTES)
    for used in twin.of(oe.PathUsed):
        if used.path.startswith(RUN) or used.how == "seeks":  # the rest are temporary files, with random names
            yield _one_part([f"{used.how} {used.path}"], is_preamble=used.t <= start)
    for told in twin.of(oe.TrackerTold):
        yield _one_part(told.text.splitlines(), told.is_preamble)
    sizes = {path: size for each in reversed(began) for path, size in each.sizes.items()}
    for path in _files(twin.folder):
        size_at_start = sizes.get(os.path.join(RUN, path.relative_to(twin.folder)), 0) if began else _MOST_BYTES
        if begins_as_text(data := _head(path)):
            yield of_text(data, size_at_start)
        else:
            with path.open("rb") as file:
                yield _one_part(list(_lines_of_binary(file)), is_preamble=size_at_start >= path.stat().st_size)


def _one_part(lines: list[str], is_preamble: bool) -> Document:
    return Document(lines, []) if is_preamble else Document([], lines)


def _head(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(_MOST_BYTES)
    return b""


def _files(twin: Path) -> list[Path]:
    found = [Path(folder, name) for top in _FOLDERS for folder, _, names in os.walk(twin / top) for name in names]
    own = [path for path in found if not any(part in str(path.relative_to(twin)) for part in _PASSED_OVER)]
    return sorted(path for path in own if path.is_file() and not path.is_symlink())[:_MOST_FILES]


def _lines_of_binary(file: IO[bytes], depth: int = 0) -> Iterator[str]:
    """A checkpoint often holds the settings beside the weights, so it is taken apart. Nothing in it is run."""
    if depth < 2 and zipfile.is_zipfile(file):
        with (
            suppress(zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError),
            zipfile.ZipFile(file) as archive,
        ):
            for member in archive.infolist():
                if member.file_size > _MOST_BYTES:
                    yield f"{member.CRC}"
                elif not member.filename.endswith(_PASSED_OVER):
                    yield from _lines_of_binary(io.BytesIO(archive.read(member)), depth + 1)
        return
    file.seek(0)
    data = file.read(_MOST_BYTES)
    if begins_as_text(data):
        yield from data.decode(errors="replace").splitlines()[:_MOST_LINES]
    else:
        yield _pickled(data) or f"{zlib.crc32(data)}"


def _pickled(data: bytes) -> str:
    """The words and numbers of a pickle, as far as it goes. Empty for anything else."""
    values = []
    with suppress(ValueError):
        for operation, value, _ in pickletools.genops(data) if data.startswith(b"\x80") else ():
            if any(kind in operation.name for kind in _PICKLED_VALUES):
                values.append(zlib.crc32(value) if isinstance(value, bytes | bytearray) else value)
    return " ".join(map(str, values)) if len(values) > 1 else ""
