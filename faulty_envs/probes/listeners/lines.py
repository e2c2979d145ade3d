"""Journal which of some lines are run. Python is traced only while a file that has been loaded holds one that was not.

`files` gives each one's `name`, `lines` and `checksum`. A scratch folder has the file under another path.
"""

from __future__ import annotations

import os
import zlib
from pathlib import Path
from types import FrameType
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.taps import audit_hook, tracing


class _Lines:
    def __init__(self, files: list[dict[str, Any]]) -> None:
        self._files = {file["checksum"]: file["lines"] for file in files}
        self._names = {file["name"] for file in files}
        self._checksums: dict[str, int] = {}  # by path
        self._waiting: dict[str, set[int]] = {}

    def see_code(self, code: Any) -> None:
        path = getattr(code, "co_filename", "")
        if os.path.basename(path) not in self._names or path in self._checksums or not os.path.isfile(path):
            return
        with audit_hook.hearing(False):
            checksum = self._checksums[path] = zlib.crc32(Path(path).read_bytes())
        if lines := self._files.get(checksum):
            self._waiting[path] = set(lines)
            journal.write("line_ran", file=checksum, line=0)
            tracing.start(self._see_call)

    def _see_call(self, frame: FrameType) -> Any:
        return self._see_line if frame.f_code.co_filename in self._waiting else None

    def _see_line(self, frame: FrameType, event: str) -> None:
        path = frame.f_code.co_filename
        lines = self._waiting.get(path)
        if event == "line" and lines and frame.f_lineno in lines:
            lines.discard(frame.f_lineno)
            journal.write("line_ran", file=self._checksums[path], line=frame.f_lineno)
            if not lines:
                self._waiting.pop(path, None)
            if not self._waiting:
                tracing.stop(self._see_call)


def install(settings: dict[str, Any]) -> None:
    audit_hook.listen("exec", _Lines(settings["files"]).see_code)
