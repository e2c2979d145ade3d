"""The two files that a twin of an audit adds to its run directory: what it was asked for, and what it recorded."""

import zipfile
import zlib
from pathlib import Path

from harness.history.journals import RunDirError

REQUEST = "request.json"
#: A folder for each part that was kept, such as `tape/`, and in it a numbered file for each process.
ARCHIVE = "recording.zip"


def write(twin: Path, parts: dict[str, list[bytes]]) -> None:
    with zipfile.ZipFile(twin / ARCHIVE, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for part, files in parts.items():
            archive.writestr(_folder_of(part), b"")  # an empty part is evidence too
            for number, raw in enumerate(files):
                archive.writestr(f"{_folder_of(part)}{number}", raw)


def read(twin: Path, part: str) -> list[bytes] | None:
    """None if that part was not kept."""
    try:
        with zipfile.ZipFile(twin / ARCHIVE) as archive:
            names = [name for name in archive.namelist() if name.startswith(_folder_of(part))]
            return [archive.read(name) for name in names[1:]] if names else None
    except FileNotFoundError:
        return None
    except (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        raise RunDirError(f"{twin / ARCHIVE}: damaged: {error}") from None


def _folder_of(part: str) -> str:
    """A part is known by the suffix of its files."""
    return part.removeprefix(".") + "/"
