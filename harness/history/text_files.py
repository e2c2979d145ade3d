"""The text files that a script wrote. Any of them may be its log, whatever its name."""

import os
from collections.abc import Iterator
from pathlib import Path

from faulty_envs.probes.logs import is_text

#: The folders of a run directory in which a script writes.
_FOLDERS = ("scratch", "work")


def text_files(run: Path) -> Iterator[Path]:
    for name in _FOLDERS:
        for folder, subfolders, files in os.walk(run / name):
            subfolders.sort()
            yield from filter(is_text, (Path(folder, file) for file in sorted(files)))
