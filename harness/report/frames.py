"""Take the harness's own frames out of a traceback, since the user can mend only the others."""

import re
from pathlib import Path

_HOME = Path(__file__).parents[2]
# A traceback may stand inside another error, or behind a worker's name, so its lines can have any margin.
_FRAME = re.compile(r'(?P<margin>.*?)  File "(?P<file>[^"]+)", line \d+')
_OUR_FILE = re.compile(r"(?:.*/)?((?:harness|faulty_envs)/[\w/]+\.py)")
_HEADER = "Traceback (most recent call last):"


def without_our_frames(lines: list[str]) -> list[str]:
    kept: list[str] = []
    hidden_indent: str | None = None  # of the source lines under a frame that was left out
    for line in lines:
        if frame := _FRAME.match(line):
            hidden_indent = f"{frame['margin']}    " if _is_ours(frame["file"]) else None
        elif hidden_indent is not None and not line.startswith(hidden_indent):
            hidden_indent = None
        if hidden_indent is None:
            kept.append(line)
    following = [*kept[1:], ""]
    return [line for line, after in zip(kept, following, strict=False) if _HEADER not in line or _FRAME.match(after)]


def _is_ours(file: str) -> bool:
    """By its place in the package, since the run may come from another machine and a user may have a `harness` too."""
    inside = _OUR_FILE.fullmatch(file.replace("\\", "/"))
    return bool(inside and (_HOME / inside[1]).is_file())
