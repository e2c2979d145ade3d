"""The text files that a script wrote. Any of them may be its log, whatever its name."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

#: The folders of a run directory in which a script writes.
_FOLDERS = ("scratch", "work")
_SNIFFED_BYTES = 4096
# The control characters that no terminal output holds.
_NOT_TEXT = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")


def text_files(run: Path) -> Iterator[Path]:
    for name in _FOLDERS:
        for folder, subfolders, files in os.walk(run / name):
            subfolders.sort()
            yield from filter(is_text, (Path(folder, file) for file in sorted(files)))


def is_text(path: Path) -> bool:
    """A link may lead to the user's own files, and to open a pipe would block."""
    try:
        if path.is_symlink() or not path.is_file():
            return False
        with path.open("rb") as file:
            return not _NOT_TEXT.search(file.read(_SNIFFED_BYTES))
    except OSError:
        return False
