"""Where in the user's code a call comes from."""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Iterator
from types import FrameType

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD = os.path.dirname(os.__file__) + os.sep


def is_ours(file: str) -> bool:
    return file.startswith(_OURS)


def is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def is_standard(file: str) -> bool:
    return file.startswith("<frozen") or (file.startswith(_STANDARD) and not is_installed(file))


def callers() -> Iterator[FrameType]:
    """Innermost first, without our frames and the standard library's."""
    frame: FrameType | None = sys._getframe()
    while frame:
        file = frame.f_code.co_filename
        if not is_ours(file) and not is_standard(file):
            yield frame
        frame = frame.f_back


def line_of(frame: FrameType) -> str:
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


def users_line() -> str:
    """The innermost line of the user's own code, or else the outermost of a library."""
    line = ""
    for frame in callers():
        line = line_of(frame)
        if not is_installed(frame.f_code.co_filename):
            break
    return line


def call_path() -> int:
    """A number for the whole stack, which is the same in a copy of the script in another folder."""
    return zlib.crc32(ascii([line_of(frame) for frame in callers()]).encode())
