"""What a twin leaves for the audit to measure: a record for each observation, and the gradient at each sample.

These files are too large for a journal. In a distributed job all ranks play tapes, and the first is audited.
"""

from __future__ import annotations

import json
import os
import struct
import sys
from pathlib import Path
from typing import Any

from faulty_envs import journal

FOLDER = "recording"
TAPE, GRADIENTS, ESTIMATES, PULLS = ".tape", ".gradients", ".estimates", ".pulls"
ACTIONS, INPUTS, CHANCES, TOKENS = ".taken", ".inputs", ".chances", ".tokens"
#: Made once the learner has shown enough. The twin then ends at the next step of any env.
SATISFIED = "satisfied"

#: What followed an observation: an action, or the end of its episode.
GOES_ON, TERMINATED, TRUNCATED = 0, 1, 2
MARKS = 4
#: Of a wider input, only some columns are kept.
MOST_COLUMNS = 512
#: env, row, episode, step, what followed, the time, and some of the observation's values
ROW = struct.Struct(f"<5id{MARKS}f")
#: So many of an action's numbers are kept, and of a layer's outputs.
ACTION_VALUES, OUTPUT_COLUMNS = 12, 24
#: env, the row that it acted on, the time, that row's level, and the action's numbers
ACTION = struct.Struct(f"<2idf{ACTION_VALUES}f")

_PLACES, _PLACES_OF_A_RANK = 2**14, 1021  # odd, as neighbours' tapes differ by parity
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
_files: dict[tuple[int, str], int] = {}


def folder() -> Path:
    return Path(os.environ[journal.RUN_VARIABLE], FOLDER)


def rank() -> int:
    own = journal.current()
    return own.rank if own else 0


def process_number() -> int:
    """By its rank, and its place among those that `multiprocessing` started, which is the same in every twin."""
    module = sys.modules.get("multiprocessing.process")
    place = rank() * _PLACES_OF_A_RANK % _PLACES
    for index in module.current_process()._identity if module else ():
        place = (place * 131 + index) % _PLACES
    return place


def append(suffix: str, data: bytes) -> None:
    key = os.getpid(), suffix
    if key not in _files:
        _files[key] = os.open(folder() / f"{rank()}-{os.getpid()}{suffix}", _APPEND, 0o666)
    os.write(_files[key], data)


def append_arrays(suffix: str, header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """A line of JSON, and then the float32 matrices whose shapes it gives."""
    line = json.dumps({**header, "shapes": {name: list(array.shape) for name, array in arrays.items()}}).encode()
    append(suffix, b"".join([line, b"\n", *(array.tobytes() for array in arrays.values())]))


def _tapes(recording: Path | None = None) -> list[str]:
    """Those of the first rank, if it plays any. How far the other ranks have come depends on their speed."""
    tapes = [entry for entry in os.scandir(recording or folder()) if entry.name.endswith(TAPE)]
    return [entry.path for entry in [entry for entry in tapes if entry.name.startswith("0-")] or tapes]


def rows_played(recording: Path | None = None) -> int:
    """By all envs, in whichever process."""
    return sum(map(os.path.getsize, _tapes(recording))) // ROW.size


def depth_played() -> int:
    """How many rows an env has played: the most, of those that each process stepped last."""
    return max((row[1] for row in _last_rows()), default=0)


def env_played_last() -> int | None:
    last = max(_last_rows(), key=lambda row: row[5], default=None)
    return last[0] if last else None


def _last_rows() -> list[tuple[Any, ...]]:
    """One for each process."""
    rows = []
    for path in _tapes():
        with open(path, "rb") as file:
            if whole := os.path.getsize(path) // ROW.size:
                file.seek((whole - 1) * ROW.size)
                rows.append(ROW.unpack(file.read(ROW.size)))
    return rows
