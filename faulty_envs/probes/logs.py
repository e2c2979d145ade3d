"""What a log is, for the probes and the harness alike.

Any file that holds text may be a log, whatever its name: what a script has said is sought in all of them, and so are
rows. A binary file is one only if its name promises rows, as TensorBoard's do.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

_HEAD_BYTES = 4096
# The control characters that no terminal output holds.
_NOT_TEXT = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")


def is_text(path: Path) -> bool:
    head = head_of(path)
    return head is not None and begins_as_text(head)


def begins_as_text(data: bytes | memoryview) -> bool:
    return not _NOT_TEXT.search(bytes(data[:_HEAD_BYTES]))


def head_of(path: str | Path) -> bytes | None:
    """None if it is no plain file: a link may lead to the user's own files, and to open a pipe would block."""
    if os.path.islink(path) or not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError:
        return None
